//! `tsr lsp`. The server only keeps texts and answers. Workers do the checking, and an edit ends the one that is busy.

mod job;
mod survey;
mod views;
mod wire;

pub use job::Job;

use super::workers::{PATIENCE, Setback, Worker};
use crate::formats::extension;
use job::{Answer, Task};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value as Json, from_value, json};
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};
use survey::{Mark, Position, Range};
use views::{Document, Workspace};

/// So long after an edit, requests no longer wait for the checks of a file's importers.
const GRACE: Duration = Duration::from_secs(1);

enum Input {
    Message(Message),
    /// With the flag that tells the job from others, and its worker if that can take another.
    Answer(Arc<AtomicBool>, Answer, Option<Worker>),
    /// Some time has passed.
    Tick,
    End,
}

struct Running {
    job: Arc<Job>,
    is_cancelled: Arc<AtomicBool>,
}

struct Server {
    folder: PathBuf,
    workspace: Workspace,
    running: Option<Running>,
    /// Started ahead, so that no edit waits for one.
    idle: Vec<Worker>,
    /// The requests that wait for the surveys to be complete.
    waiting: VecDeque<Request>,
    /// The file that was last edited, which comes first.
    latest: PathBuf,
    edited: Instant,
    published: BTreeMap<PathBuf, Json>,
    /// What the client can be asked to do.
    refreshes_hints: bool,
    watches_files: bool,
    /// Whether there has been a survey since the client was last told so.
    has_news: bool,
    is_shut_down: bool,
}

/// Tells whether the client has ended it in good order.
pub fn serve() -> bool {
    let (sender, inputs) = mpsc::channel();
    let from_client = sender.clone();
    thread::spawn(move || {
        let messages = std::iter::from_fn(|| wire::read(&mut std::io::stdin().lock()));
        messages.map(Input::Message).chain([Input::End]).try_for_each(|input| from_client.send(input).ok())
    });
    let mut server = Server {
        folder: std::env::current_dir().unwrap_or_default(),
        workspace: Workspace::default(),
        running: None,
        idle: Vec::from_iter(Worker::start()),
        waiting: VecDeque::new(),
        latest: PathBuf::new(),
        edited: Instant::now(),
        watches_files: false,
        published: BTreeMap::new(),
        refreshes_hints: false,
        has_news: false,
        is_shut_down: false,
    };
    thread::scope(|scope| {
        // Edits that have piled up are all taken before anything is checked.
        let next =
            |server: &Server| inputs.recv_timeout(if server.waiting.is_empty() { Duration::MAX } else { GRACE / 10 });
        while std::iter::once(next(&server).unwrap_or(Input::Tick))
            .chain(inputs.try_iter())
            .all(|input| server.take(input))
        {
            server.go_on(scope, &sender);
        }
        server.cancel();
    });
    server.is_shut_down
}

fn file_in(parameters: &Json) -> PathBuf {
    crate::import::identity_of(&wire::path_of(parameters["textDocument"]["uri"].as_str().unwrap_or_default()))
}

fn reply(request: &Request, result: impl serde::Serialize) {
    wire::write(Response::new_ok(request.id.clone(), result));
}

/// No answer of the client's is needed.
fn ask(method: &str, parameters: Json) {
    wire::write(Request::new(crate::journal::fresh_id().to_string().into(), method.into(), parameters));
}

fn refuse(request: &Request, code: ErrorCode, message: &str) {
    wire::write(Response::new_err(request.id.clone(), code as i32, message.into()));
}

impl Server {
    /// Tells whether to go on.
    fn take(&mut self, input: Input) -> bool {
        match input {
            Input::Message(Message::Notification(note)) if note.method == "exit" => return false,
            Input::End => return false,
            Input::Message(Message::Notification(note)) => self.note(&note.method, &note.params),
            Input::Message(Message::Request(request)) => self.request(request),
            Input::Message(Message::Response(_)) | Input::Tick => {}
            Input::Answer(flag, answer, worker) => {
                if self.idle.len() < 2 {
                    self.idle.extend(worker);
                }
                if let Some(Running { job, .. }) = self.running.take_if(|own| Arc::ptr_eq(&own.is_cancelled, &flag)) {
                    self.receive(&job, answer);
                }
            }
        }
        true
    }

    fn request(&mut self, request: Request) {
        match request.method.strip_prefix("textDocument/").unwrap_or(&request.method) {
            _ if self.is_shut_down => refuse(&request, ErrorCode::InvalidRequest, "the server has been shut down"),
            "initialize" => {
                let Request { params, .. } = &request;
                if let Some(uri) = params["workspaceFolders"][0]["uri"].as_str().or(params["rootUri"].as_str()) {
                    self.folder = crate::import::identity_of(&wire::path_of(uri));
                }
                self.refreshes_hints = params["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true;
                self.watches_files =
                    params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                let capabilities = json!({
                    "textDocumentSync": {"openClose": true, "change": 1, "save": true},
                    "inlayHintProvider": true, "hoverProvider": true, "codeActionProvider": true,
                    "completionProvider": {"triggerCharacters": ["."]},
                    "signatureHelpProvider": {"triggerCharacters": ["(", ","]},
                });
                let about = json!({"name": "tsr", "version": env!("CARGO_PKG_VERSION")});
                reply(&request, json!({"capabilities": capabilities, "serverInfo": about}));
            }
            "shutdown" => {
                self.is_shut_down = true;
                self.cancel();
                self.waiting.drain(..).chain([request]).for_each(|request| reply(&request, ()));
            }
            // Those of Python's files are left to Python's server.
            "completion" | "signatureHelp" if extension(&file_in(&request.params)) != "tsr" => reply(&request, ()),
            "inlayHint" | "hover" | "codeAction" | "completion" | "signatureHelp" => self.waiting.push_back(request),
            _ => refuse(&request, ErrorCode::MethodNotFound, "tsr does not do this"),
        }
    }

    fn note(&mut self, method: &str, parameters: &Json) {
        let (file, given) = (file_in(parameters), &parameters["textDocument"]);
        match method {
            "initialized" if self.watches_files => {
                let options = json!({"watchers": [{"globPattern": "**/*.{py,tsr,toml}"}]});
                let watch =
                    json!({"id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options});
                ask("client/registerCapability", json!({"registrations": [watch]}));
            }
            "textDocument/didOpen" | "textDocument/didChange" => {
                let change = parameters["contentChanges"].as_array().and_then(|all| all.last()).unwrap_or(given);
                let (Some(uri), Some(text)) = (given["uri"].as_str(), change["text"].as_str()) else { return };
                let importers = self.workspace.open.remove(&file).and_then(|before| before.importers);
                let document =
                    Document { uri: uri.into(), version: given["version"].clone(), text: text.into(), importers };
                self.workspace.open.insert(file.clone(), document);
                self.published.remove(&file);
                self.outdate(&file);
                self.latest = file;
            }
            "textDocument/didClose" => {
                if let Some(document) = self.workspace.open.remove(&file) {
                    publish(&document, json!([]));
                }
                self.published.remove(&file);
                self.outdate(&file);
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                // A file may have come that an import was missing, or one may have a new import.
                self.workspace.open.values_mut().for_each(|document| document.importers = None);
                self.workspace.surveys.clear();
                self.cancel();
            }
            "$/cancelRequest" => {
                if let Some(at) = self.waiting.iter().position(|request| json!(request.id) == parameters["id"]) {
                    self.waiting.remove(at).inspect(|request| refuse(request, ErrorCode::RequestCanceled, "cancelled"));
                }
            }
            _ => {}
        }
    }

    fn outdate(&mut self, file: &Path) {
        // An import may have looked in vain for one that has never been saved.
        self.workspace.surveys.retain(|_, survey| file.exists() && !survey.files_read.contains(file));
        self.edited = Instant::now();
        self.cancel();
    }

    fn cancel(&mut self) {
        if let Some(running) = self.running.take() {
            running.is_cancelled.store(true, Relaxed);
        }
    }

    fn receive(&mut self, job: &Job, answer: Answer) {
        match answer {
            Answer::Survey(survey) => {
                self.workspace.surveys.insert(job.file.clone(), survey);
                self.has_news = true;
            }
            Answer::Importers(found) => {
                self.workspace.open.entry(job.file.clone()).and_modify(|document| document.importers = Some(found));
            }
            Answer::Reply(result) => self.answer_request(job, |_, _| result),
            Answer::Call(call) => self.answer_request(job, |workspace, request| {
                let Ok(range) = from_value::<Range>(request.params["range"].clone()) else { return Json::Null };
                let (mut actions, start) =
                    (workspace.fixes(&job.file, range), Position { character: 0, ..range.start });
                if let Some(call) = call {
                    let edit = Mark {
                        file: job.file.clone(),
                        range: Range { start, end: start },
                        text: format!("# tsr: check {call}\n"),
                    };
                    actions.push(workspace.action(&format!("check it as {call}"), &[edit]));
                }
                actions.into()
            }),
        }
    }

    /// For the request that a job was done for, unless that has been cancelled.
    fn answer_request(&mut self, job: &Job, result: impl FnOnce(&Workspace, &Request) -> Json) {
        let is_its = |request: &Request| {
            file_in(&request.params) == job.file && self.task_for(request).as_ref() == Some(&job.task)
        };
        if let Some(request) = self.waiting.iter().position(is_its).and_then(|at| self.waiting.remove(at)) {
            reply(&request, result(&self.workspace, &request));
        }
    }

    /// `None` for a request that the surveys answer.
    fn task_for(&self, request: &Request) -> Option<Task> {
        let position = |json: &Json| from_value::<Position>(json.clone()).ok();
        match &*request.method {
            "textDocument/completion" => position(&request.params["position"]).map(Task::Complete),
            "textDocument/signatureHelp" => position(&request.params["position"]).map(Task::FindSignature),
            "textDocument/codeAction" => {
                let line = position(&request.params["range"]["start"])?.line;
                self.workspace.uncalled_model(&file_in(&request.params), line).map(Task::ProposeCall)
            }
            _ => None,
        }
    }

    /// What the open files still need, the most urgent first.
    fn next_survey(&self) -> Option<(PathBuf, Task)> {
        let Workspace { open, surveys } = &self.workspace;
        let of_document = |(file, document): (&PathBuf, &Document)| {
            let mut scripts = std::iter::once(file).chain(document.importers.iter().flatten());
            let survey =
                scripts.find(|script| !surveys.contains_key(*script)).map(|script| (script.clone(), Task::Survey));
            survey.or(document.importers.is_none().then(|| (file.clone(), Task::FindImporters)))
        };
        open.get_key_value(&self.latest).into_iter().chain(open).find_map(of_document)
    }

    fn go_on<'scope>(&mut self, scope: &'scope Scope<'scope, '_>, sender: &mpsc::Sender<Input>) {
        if self.edited.elapsed() > GRACE {
            self.answer_from_surveys(false);
        }
        if self.running.is_some() || self.is_shut_down {
            return;
        }
        let Workspace { open, surveys } = &mut self.workspace;
        let imports_one =
            |script| open.values().any(|document| document.importers.as_ref().is_none_or(|all| all.contains(&script)));
        surveys.retain(|script, _| open.contains_key(script) || imports_one(script.clone()));
        self.publish_news();
        let survey = self.next_survey();
        if survey.is_none() {
            self.answer_from_surveys(true);
        }
        // One who is typing waits for a completion, and that needs no survey.
        let is_due = |task: &Task| survey.is_none() || !matches!(task, Task::ProposeCall(_));
        let asked = self
            .waiting
            .iter()
            .find_map(|request| Some((file_in(&request.params), self.task_for(request).filter(is_due)?)));
        if let Some((file, task)) = asked.or(survey) {
            self.start(file, task, scope, sender.clone());
        }
    }

    fn start<'scope>(
        &mut self,
        file: PathBuf,
        task: Task,
        scope: &'scope Scope<'scope, '_>,
        sender: mpsc::Sender<Input>,
    ) {
        let unsaved =
            self.workspace.open.iter().map(|(file, document)| (file.clone(), document.text.clone())).collect();
        let job = Arc::new(Job { file, task, workspace: self.folder.clone(), unsaved });
        let (flag, worker) = (Arc::<AtomicBool>::default(), self.idle.pop());
        self.running = Some(Running { job: job.clone(), is_cancelled: flag.clone() });
        scope.spawn(move || {
            let run =
                || worker.map_or_else(Worker::start, Ok)?.run(&*job, |time| time < PATIENCE && !flag.load(Relaxed));
            let (answer, worker) = run().unwrap_or_else(|setback: Setback| (job.failed(&setback.text()), None));
            // The server may have ended.
            let _ = sender.send(Input::Answer(flag, answer, worker));
        });
        if self.idle.is_empty() {
            self.idle.extend(Worker::start());
        }
    }

    fn publish_news(&mut self) {
        let is_checked = |(file, _): &(&PathBuf, &Document)| self.workspace.surveys.contains_key(*file);
        for (file, document) in self.workspace.open.iter().filter(is_checked) {
            let diagnostics = self.workspace.diagnostics(file);
            if self.published.insert(file.clone(), diagnostics.clone()).as_ref() != Some(&diagnostics) {
                publish(document, diagnostics);
            }
        }
    }

    fn answer_from_surveys(&mut self, are_complete: bool) {
        for request in std::mem::take(&mut self.waiting) {
            let (file, range) = (file_in(&request.params), from_value::<Range>(request.params["range"].clone()));
            // A client that cannot be told of later hints would keep these.
            let can_be_early = self.workspace.surveys.contains_key(&file)
                && (self.refreshes_hints || !request.method.ends_with("Hint"));
            match (&*request.method, range, from_value(request.params["position"].clone())) {
                _ if self.task_for(&request).is_some() || !(are_complete || can_be_early) => {
                    self.waiting.push_back(request)
                }
                ("textDocument/inlayHint", Ok(range), _) => reply(&request, self.workspace.hints(&file, range)),
                ("textDocument/codeAction", Ok(range), _) => reply(&request, self.workspace.fixes(&file, range)),
                ("textDocument/hover", _, Ok(position)) => reply(&request, self.workspace.hover(&file, position)),
                _ => refuse(&request, ErrorCode::InvalidParams, "this request lacks its place"),
            }
        }
        if are_complete && std::mem::take(&mut self.has_news) && self.refreshes_hints {
            ask("workspace/inlayHint/refresh", Json::Null);
        }
    }
}

fn publish(document: &Document, diagnostics: Json) {
    let parameters = json!({"uri": document.uri, "version": document.version, "diagnostics": diagnostics});
    wire::write(Notification::new("textDocument/publishDiagnostics".into(), parameters));
}
