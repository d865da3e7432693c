//! `tsr import`, and models that are given in place of scripts.

use super::{Session, info::at_argument};
use crate::error::Result;
use crate::eval::{Event, Interp, Launch, Mode, Sink};
use crate::formats::{Output, onnx};
use crate::shape::Facts;
use crate::value::Value;
use std::{cell::RefCell, io::Write, path::Path, rc::Rc};

/// Runs the model's script, which defines `model`.
pub fn run_model(interp: &Rc<Interp>, path: &Path) -> Result<()> {
    match onnx::script(path, &Default::default()).and_then(|script| script.source(path)) {
        Ok(source) => interp.run(source, false),
        Err(error) if error.is_interrupt() => Err(error),
        Err(error) => interp.emit(Event::Error(&at_argument(error, path))),
    }
}

pub fn run(session: &Session, model: &Path, target: Option<&Path>) -> Result<()> {
    let written = text(session, model).and_then(|text| match target {
        Some(path) if onnx::is_model(path) => {
            Err(crate::error::error!(Code::FileWrite, "{} is a model, and the script would replace it", path.display()))
        }
        Some(path) => {
            let is_replaced = path.exists();
            Output { path, is_rehearsal: false }.write([], |out| Ok(out.write_all(text.as_bytes())?))?;
            if is_replaced {
                session.output.note(&format!("wrote {}, in place of what it held", path.display()));
            }
            Ok(())
        }
        None if session.options.json => session.output.emit(Event::Print(&text)),
        None => {
            session.output.show_source(text.trim_end());
            Ok(())
        }
    });
    match written {
        Err(error) if !error.is_interrupt() => session.output.emit(Event::Error(&at_argument(error, model))),
        other => other,
    }
}

/// Checks a first draft, so that the script can say `batch` where the model asks a tensor for that size.
fn text(session: &Session, model: &Path) -> Result<String> {
    let draft = onnx::script(model, &Default::default())?;
    let source = draft.source(model)?;
    let survey = Rc::new(Survey { draft, shapes: RefCell::default() });
    let mut interp =
        Interp::new(Mode::Check, session.registry.clone(), session.files.clone(), &Launch::default(), survey.clone());
    interp.traces = true;
    let interp = Rc::new(interp);
    interp.run(source, false)?;
    interp.check_uncalled()?;
    let shapes = survey.shapes.take();
    Ok(onnx::script(model, &shapes)?.text)
}

struct Survey {
    draft: onnx::Script,
    shapes: RefCell<onnx::Shapes>,
}

impl Sink for Survey {
    fn emit(&self, event: Event) -> Result<()> {
        // An equation may come from a broadcast, which also works if either size is 1.
        if let Event::Assigned(name, Value::Tensor(tensor), span) = event
            && !Facts::current().equates()
            && let Some(name) = self.draft.tensors.get(name.text()).filter(|_| !span.source.is_library)
        {
            let is_plain = |size: &String| size.parse::<i64>().is_ok() || self.draft.dims.contains(size);
            let sizes = tensor.axes.iter().map(|axis| Some(axis.size.to_string()).filter(is_plain));
            self.shapes.borrow_mut().insert(name.clone(), sizes.collect());
        }
        Ok(())
    }
}
