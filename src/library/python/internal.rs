//! What only the library's own modules can see of the interpreter.

use super::name;
use crate::eval::Builtin;
use crate::import::Found;
use crate::library::prelude::*;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub fn register(r: &mut Registry) {
    r.space("internal");
    r.method("_is_known(value)", |c| Ok(c.get("value").is_fully_known()));
    // A hint, a default or a member of a class that is not known must not keep the class from being made.
    r.method("_is_opaque(value)", |c| Ok(c.at(0).is_opaque()));
    r.method("_surely(verdict)", |c| Ok(matches!(c.at(0), Value::Bool(true))));
    r.method("_is_a(value, classes)", |c| match c.interp.is_instance(c.at(0), c.at(1)) {
        Err(error) if error.is_unknowable() => Ok(false),
        verdict => verdict,
    });
    r.method("_absent(answer=None)", |c| {
        c.interp.note_absence();
        Ok(c.get("answer").clone())
    });
    r.method("_absent_name(name)", |c| name(c).map(|name| c.interp.note_absent_name(name)));
    r.method("_not_given(name)", |c| {
        let warning = error!(Code::CheckSkipped, "the script's required arguments were not given, so they are unknown")
            .help("give them after `--`, or in a comment such as `# tsr: args --width 64`");
        let site = crate::shape::here().ok_or_else(Error::unknowable)?;
        c.interp.warn(warning.label(
            site.focus(),
            crate::error::Role::Primary,
            format!("such as `{}`", c.str("name")?),
        ))?;
        Ok(Unknown::Any(Some(site.span)))
    });
    r.method("_as_size(value)", |c| {
        if c.at(0).is_opaque() { c.at(0).to_dim().map(Value::from) } else { Ok(c.at(0).clone()) }
    });
    r.method("_unknown()", |_| Ok(Value::UNKNOWN));
    r.method("_unknown_text()", |_| Ok(Unknown::Str));
    r.method("_no_keyword(owner, name, known)", |c| -> Result<()> {
        if let Some(lacking) = crate::eval::missing_keyword(&c.str("owner")?, &c.str("name")?) {
            return Err(lacking);
        }
        let known = c.interp.items(c.get("known"))?.iter().map(Value::to_str).collect::<Result<Vec<_>>>()?;
        let error = error!(Code::NameKeyword, "`{}` has no keyword `{}`", c.str("owner")?, name(c)?);
        Err(error.suggest(&c.str("name")?, known.iter().map(|name| &**name)))
    });
    r.method("_weak(value)", |c| weak(c.get("value")));
    r.method("_when_freed(value, callback)", |c| {
        weak(c.get("value")).map(|_| c.interp.watch(c.get("value"), Some(c.get("callback").clone())))
    });
    r.method("_caller_module()", |c| Ok(c.interp.running_module(false)));
    r.method("_site_folders()", |c| {
        let sites = &c.interp.launch.environment.places().sites;
        Ok(Value::list(sites.iter().map(|site| site.to_string_lossy().into_owned())))
    });
    r.method("_skipped(message, help, code='check::skipped')", |c| {
        let code = crate::code::Code::from_text(&c.str("code")?).ok_or_else(Error::unknowable)?;
        let warning = error!(code, "{}", c.str("message")?).help(&*c.str("help")?);
        let site = crate::shape::here().ok_or_else(Error::unknowable)?;
        c.interp.warn(warning.label(site.focus(), crate::error::Role::Primary, ""))?;
        Ok(Unknown::Any(Some(site.span)))
    });
    r.method("_host_variable(name)", |c| Ok(std::env::var(&*c.str("name")?).ok()));
    r.method("_foreign(name)", |c| Ok(c.interp.foreign(&c.str("name")?)));
    r.method("_is_checking()", |c| Ok(c.interp.mode == crate::eval::Mode::Check));
    r.method("_holds_opaque(dict)", |c| {
        Ok(c.at(0)
            .as_dict()
            .is_some_and(|dict| dict.read().iter().any(|(_, value)| value.is_opaque() && value.vague().is_none())))
    });
    r.method("_import_module(name)", |c| c.interp.module(&c.str("name")?, None, &c.interp.main));
    r.method("_run_file(path, module)", |c| c.interp.run_file(Path::new(&*c.str("path")?), c.get("module")));
    r.method("_find_module(name, path)", |c| {
        let text = |path: &PathBuf| Value::from(path.to_string_lossy().into_owned());
        let name = c.str("name")?;
        let is_ours = name.contains('.') && (c.interp.registry.is_written(&name) || c.interp.registry.is_module(&name));
        Ok(c.interp.find_module(&name, (c.has("path") && !is_ours).then(|| c.get("path")))?.map(|found| match found {
            Found::Library => Value::tuple([Some("built-in"), None]),
            Found::Unfollowed(file) => Value::tuple([Some(text(&file)), None]),
            Found::Files { file, folders } | Found::Installed { file, folders } => Value::tuple([
                file.as_ref().map(text),
                (!folders.is_empty()).then(|| Value::list(folders.iter().map(text))),
            ]),
        }))
    });
}

/// A function that gives the value for as long as something else holds it.
fn weak(value: &Value) -> Result<Value> {
    fn upgrading<T: ?Sized + 'static>(strong: &Rc<T>, wrap: fn(Rc<T>) -> Value) -> Value {
        let weak = Rc::downgrade(strong);
        reader(move || weak.upgrade().map_or(Value::None, wrap))
    }
    fn reader(read: impl Fn() -> Value + 'static) -> Value {
        Value::opaque(Builtin::new("internal", None, "weak", Some(""), "", "", Box::new(move |_| Ok(read()))))
    }
    Ok(match value {
        Value::Instance(object) => upgrading(object, Value::Instance),
        Value::Type(class) => upgrading(class, Value::Type),
        Value::Function(function) => upgrading(function, Value::Function),
        Value::Opaque(object) => upgrading(object, Value::Opaque),
        Value::Set(set) => upgrading(set, Value::Set),
        Value::FrozenSet(set) => upgrading(set, Value::FrozenSet),
        // A tensor has no one address, so it is kept.
        _ if matches!(value, Value::Tensor(_)) || value.is_opaque() => {
            let value = value.clone();
            reader(move || value.clone())
        }
        _ => fail!(Code::TypeArgument, "{} cannot be weakly referenced", value.described()),
    })
}
