//! Runs what the library registers: every example, and every module that is written in tsr's own language.

use super::registry;
use crate::error::Result;
use crate::eval::{Event, Interp, Launch, Mode, Registry, Sink};
use crate::syntax::Source;
use std::{cell::RefCell, path::Path, rc::Rc};

#[derive(Default)]
struct Complaints(RefCell<Vec<String>>);

impl Sink for Complaints {
    fn emit(&self, event: Event) -> Result<()> {
        if let Event::Error(error) | Event::Warning(error) = event {
            self.0.borrow_mut().push(format!("{error:?}"));
        }
        Ok(())
    }
}

fn interp(registry: &Rc<Registry>, mode: Mode, complaints: &Rc<Complaints>) -> Interp {
    Interp::new(mode, registry.clone(), Rc::new(crate::import::Disk::default()), &Launch::default(), complaints.clone())
}

fn complaints(registry: &Rc<Registry>, mode: Mode, code: &str) -> Result<Vec<String>> {
    let complaints = Rc::new(Complaints::default());
    interp(registry, mode, &complaints).run(Source::new("example", code, 1), true)?;
    Ok(complaints.0.take().into_iter().map(|complaint| format!("{code}: {complaint}")).collect())
}

#[test]
fn every_example_runs_and_checks() -> Result<()> {
    let (registry, mut failures) = (Rc::new(registry()), Vec::new());
    let members = registry.spaces().flat_map(|space| registry.members(space));
    for builtin in members.filter_map(|member| Registry::documented(member.1)) {
        for mode in [Mode::Run, Mode::Check] {
            failures.extend(complaints(&registry, mode, builtin.example)?);
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

#[test]
fn every_module_loads() -> Result<()> {
    let registry = Rc::new(registry());
    for name in registry.written_modules() {
        let mode = if crate::import::library::has_only_types(name) { Mode::Check } else { Mode::Run };
        let complaints = Rc::new(Complaints::default());
        let module = interp(&registry, mode, &complaints).library_module(name)?;
        assert_eq!(complaints.0.take(), [""; 0], "in {name}");
        // What is imported from the wrong place is no error, but an unknown.
        let variables = module.as_ref().and_then(crate::import::globals_of).map(|globals| globals.variables());
        let unknown =
            variables.map(|all| all.iter().filter(|each| each.1.is_opaque()).map(|each| each.0.text()).collect());
        assert_eq!(unknown, Some(Vec::new()), "in {name}");
    }
    Ok(())
}

#[test]
fn every_module_file_is_registered() -> Result<()> {
    let registry = registry();
    let mut paths = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src/library/modules")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir()?.flatten().map(|entry| entry.path()));
        } else if path.extension().is_some_and(|extension| extension == "tsr") {
            let text = std::fs::read_to_string(&path)?;
            assert!(registry.written_modules().any(|module| registry.source(module) == Some(&text)), "{path:?}");
        }
    }
    Ok(())
}

#[test]
fn every_deferred_body_parses() -> Result<()> {
    let registry = registry();
    for (module, text) in registry.written_modules().filter_map(|module| Some((module, registry.source(module)?))) {
        for function in &crate::syntax::parse(Source::of_library(module, text))?.functions {
            assert!(!function.whole()?.body.is_empty(), "{module}.{}", function.name);
        }
    }
    Ok(())
}
