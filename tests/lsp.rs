//! Drives `tsr lsp` over its protocol.
#![allow(clippy::unwrap_used)]

use serde_json::{Value as Json, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// Only a server that hangs takes so long.
const HUNG: Duration = Duration::from_secs(120);

const MODEL: &str = "import torch
from torch import nn
class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 5)
        self.scores = nn.Linear(4 * 24 * 24, width)
    def forward(self, x):
        y = self.conv(x)
        return self.scores(y.flatten(1))
";

struct Editor {
    folder: tempfile::TempDir,
    server: Child,
    messages: Receiver<Json>,
    /// The last diagnostics of each file.
    shown: serde_json::Map<String, Json>,
    /// All that have been shown.
    history: String,
    count: i32,
}

fn read_message(input: &mut impl BufRead) -> Option<Json> {
    let header = Vec::from_iter(input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let length = header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?;
    serde_json::from_reader(input.take(length)).ok()
}

fn at(line: u32, character: u32) -> Json {
    json!({"line": line, "character": character})
}

impl Editor {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("a b é").tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_tsr"));
        let mut server =
            command.args(["lsp", "--python", "none"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|each| sender.send(each))
        });
        let mut editor = Self { folder, server, messages, shown: Default::default(), history: String::new(), count: 0 };
        let answer = editor.ask("initialize", json!({"rootUri": editor.uri(""), "capabilities": {}}));
        assert_eq!(answer["result"]["capabilities"]["inlayHintProvider"], true);
        editor
    }

    fn uri(&self, name: &str) -> String {
        let path = self.folder.path().canonicalize().unwrap().join(name);
        format!("file://{}", path.display()).replace(' ', "%20").replace('é', "%C3%A9")
    }

    fn send_raw(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    fn send(&mut self, message: Json) {
        let text = message.to_string();
        self.send_raw(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }

    fn ask(&mut self, method: &str, params: Json) -> Json {
        self.count += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.count, "method": method, "params": params}));
        loop {
            let message = self.messages.recv_timeout(HUNG).unwrap();
            if message["id"] == self.count {
                return message;
            }
            self.history += &message.to_string();
            self.shown
                .insert(message["params"]["uri"].as_str().unwrap().into(), message["params"]["diagnostics"].clone());
        }
    }

    fn ask_of(&mut self, name: &str, method: &str, place: Json) -> Json {
        let range = json!({"start": place, "end": place});
        let params = json!({"textDocument": {"uri": self.uri(name)}, "position": place, "range": range});
        self.ask(&format!("textDocument/{method}"), params)["result"].take()
    }

    fn tell(&mut self, method: &str, name: &str, text: &str) {
        self.count += 1;
        let mut params = json!({"textDocument": {"uri": self.uri(name), "version": self.count}});
        match method {
            "didOpen" => params["textDocument"]["text"] = text.into(),
            _ => params["contentChanges"] = json!([{"text": text}]),
        }
        self.send(json!({"jsonrpc": "2.0", "method": format!("textDocument/{method}"), "params": params}));
    }

    /// Each as `line:character label`. They come once all has been checked.
    fn hints(&mut self, name: &str) -> Vec<String> {
        let params = json!({"textDocument": {"uri": self.uri(name)}, "range": {"start": at(0, 0), "end": at(999, 0)}});
        let hints = self.ask("textDocument/inlayHint", params)["result"].take();
        let text = |hint: &Json| {
            format!(
                "{}:{} {}",
                hint["position"]["line"],
                hint["position"]["character"],
                hint["label"].as_str().unwrap()
            )
        };
        hints.as_array().unwrap().iter().map(text).collect()
    }

    fn diagnostics(&mut self, name: &str) -> Vec<Json> {
        self.hints(name);
        self.shown[&self.uri(name)].as_array().unwrap().clone()
    }

    fn codes(&mut self, name: &str) -> Vec<String> {
        let text = |each: &Json| format!("{} {}", each["range"]["start"]["line"], each["code"].as_str().unwrap());
        self.diagnostics(name).iter().map(text).collect()
    }

    /// For a text in ASCII.
    fn applied(&self, action: &Json, name: &str, text: &str) -> String {
        let offset = |place: &Json| {
            let [line, character] = ["line", "character"].map(|key| place[key].as_u64().unwrap() as usize);
            text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + character
        };
        let mut edited = text.to_string();
        for edit in action["edit"]["changes"][self.uri(name)].as_array().unwrap().iter().rev() {
            edited.replace_range(
                offset(&edit["range"]["start"])..offset(&edit["range"]["end"]),
                edit["newText"].as_str().unwrap(),
            );
        }
        edited
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // This closes its input, which must end it.
        self.server.wait().unwrap();
    }
}

#[test]
fn a_diagnostic_counts_in_utf16_and_stands_alone() {
    let mut editor = Editor::with(&[]);
    editor.tell("didOpen", "new.py", "import scipy; scipy.run()\r\nx = ones((2, 3))\r\ns = '😀'; x @ x\r\n");
    let [skipped, error] = &editor.diagnostics("new.py")[..] else { unreachable!("{:?}", editor.shown) };
    assert_eq!((&skipped["code"], &skipped["severity"]), (&json!("check::skipped"), &json!(4)));
    assert_eq!((&error["code"], &error["severity"]), (&json!("shape::matmul"), &json!(1)));
    assert_eq!(error["range"], json!({"start": at(2, 10), "end": at(2, 15)}));
    assert!(error["message"].as_str().unwrap().contains("f64[2, 3]"));
    let related = error["relatedInformation"].as_array().unwrap();
    assert!(related.iter().any(|each| each["location"]["range"]["start"]["line"] == 1));
}

#[test]
fn a_half_typed_statement_hides_nothing_else() {
    let mut editor = Editor::with(&[]);
    let rest = "    z = y + ones(7)\n    return ones(3) + ones(4)\nf(ones(2))\n";
    for broken in [
        "y = x.reshape(",
        "y = x +",
        "y = 'a",
        "for y in\n        pass",
        "  y = = 1",
        "y: int = 1 +",
        "(y, w) = 1 +",
        "with a b as y: pass",
    ] {
        editor.tell("didOpen", "a.tsr", &format!("def f(x):\n    y = x\n    {broken}\n{rest}"));
        let codes = editor.codes("a.tsr");
        assert!(codes[0].starts_with("2 syntax::") && codes.len() >= 2, "{broken}: {codes:?}");
        assert_eq!(codes[1..], [format!("{} shape::broadcast", 3 + broken.lines().count())], "{broken}");
    }
}

#[test]
fn hints_keep_what_calls_share_and_the_hover_lists_them() {
    let mut editor = Editor::with(&[]);
    editor.tell("didOpen", "a.tsr", "def f(x):\n    return x @ ones((3, 5))\nf(ones((2, 3)))\ny = f(ones((4, 3)))\n");
    assert_eq!(editor.hints("a.tsr"), ["0:7 : f64[_, 3]", "1:27 → f64[_, 5]", "3:1 : f64[4, 5]"]);
    let hover = editor.ask_of("a.tsr", "hover", at(1, 13))["contents"]["value"].take();
    for part in ["f64[2, 5]\n  2 comes from line 3\n  5 comes from line 2", "f64[4, 5]\n  4 comes from line 4"] {
        assert!(hover.as_str().unwrap().contains(part), "{hover}");
    }
    assert_eq!(editor.ask_of("a.tsr", "hover", at(0, 1)), Json::Null);
}

#[test]
fn a_module_gets_its_shapes_from_its_importers_and_their_unsaved_text() {
    let script = |side| format!("import torch\nfrom parts import Net\nNet(10)(torch.ones(8, 3, {side}, {side}))\n");
    let mut editor = Editor::with(&[
        ("model.py", MODEL),
        ("parts.py", "from model import (\n    Net,\n)"),
        ("train.py", &script(28)),
    ]);
    editor.tell("didOpen", "model.py", MODEL);
    assert!(editor.hints("model.py").contains(&"8:9 : f32[8, 4, 24, 24]".into()));
    assert_eq!(editor.ask_of("model.py", "codeAction", at(2, 7)), json!([]));
    editor.tell("didOpen", "train.py", &script(32));
    assert_eq!(editor.codes("model.py"), ["9 shape::layer"]);
    editor.tell("didClose", "train.py", "");
    assert_eq!(editor.codes("model.py"), [""; 0]);
}

#[test]
fn a_fix_mends_the_unsaved_text() {
    let mut editor = Editor::with(&[("model.py", "")]);
    let text = format!("{MODEL}Net(10)(torch.ones(8, 3, 32, 32))\n");
    editor.tell("didOpen", "model.py", &text);
    let actions = editor.ask_of("model.py", "codeAction", at(9, 22));
    let mended = editor.applied(&actions[0], "model.py", &text);
    assert!(mended.contains("nn.Linear(4 * 28 * 28, width)"), "{mended}");
    editor.tell("didChange", "model.py", &mended);
    assert_eq!(editor.codes("model.py"), [""; 0]);
}

#[test]
fn a_model_that_nothing_calls_is_offered_a_call() {
    let mut editor = Editor::with(&[]);
    editor.tell("didOpen", "model.py", MODEL);
    let actions = editor.ask_of("model.py", "codeAction", at(2, 7));
    let text = editor.applied(&actions[0], "model.py", MODEL);
    assert!(text.contains("# tsr: check Net(width=32)(f32[batch, 3, 28, 28])\nclass Net"), "{text}");
    editor.tell("didChange", "model.py", &text);
    assert!(editor.hints("model.py").contains(&"9:9 : f32[batch, 4, 24, 24]".into()));
    assert_eq!(editor.codes("model.py"), [""; 0]);
}

#[test]
fn only_tsr_files_get_completions_and_signatures() {
    let mut editor = Editor::with(&[]);
    for name in ["a.tsr", "a.py"] {
        editor.tell("didOpen", name, "x = ones(3)\nx.resh\nclip(x, ");
    }
    let item = editor.ask_of("a.tsr", "completion", at(1, 6))["items"][0].take();
    assert_eq!((&item["label"], &item["textEdit"]["range"]["start"]), (&json!("reshape"), &at(1, 2)));
    let signature = editor.ask_of("a.tsr", "signatureHelp", at(2, 8))["signatures"][0]["label"].take();
    assert!(signature.as_str().unwrap().starts_with("clip("));
    assert_eq!(editor.ask_of("a.py", "completion", at(1, 6)), Json::Null);
}

#[test]
fn bad_input_stops_nothing() {
    let mut editor = Editor::with(&[]);
    editor.send_raw(b"\xff\r\nContent-Length: 99999999999999\r\n\r\nContent-Length: 3\r\n\r\n{{{junk");
    editor.send(json!({"method": "textDocument/didChange", "params": 7}));
    assert_eq!(editor.ask("textDocument/hover", json!([]))["error"]["code"], -32602);
    assert_eq!(editor.ask("unheard/of", json!({}))["error"]["code"], -32601);
    editor.tell("didOpen", "a.py", &"x".repeat(17 << 20));
    assert_eq!(editor.codes("a.py"), ["0 limit::source"]);
    // Were it not cancelled, this would run out of time, and the server would say so.
    editor.tell("didChange", "a.py", &"for _ in range(10**9): n = str(_)\n".repeat(10_000));
    editor.ask("unheard/of", json!({}));
    editor.tell("didChange", "a.py", "missing");
    assert_eq!(editor.codes("a.py"), ["0 name::undefined"]);
    assert!(!editor.history.contains("not checked"));
    assert_eq!(editor.ask("shutdown", Json::Null)["result"], Json::Null);
    editor.send(json!({"method": "exit"}));
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn what_does_not_parse_leads_to_no_other_error() {
    let mut editor = Editor::with(&[]);
    let many = format!("ones(2) + ones(3)\n{}", "x = = 1\n".repeat(30));
    for (text, expected) in [
        ("ones(2) + ones(3)\n@x\n@y\ndef f(a,\n", 2),
        ("from foo import *,\nprint(ones(2) + 1)\n", 1),
        ("def f():\n    if 1 +:\n        return ones(3)\nf().shape\n", 1),
        (&many, 21),
    ] {
        editor.tell("didOpen", "a.py", text);
        assert_eq!(editor.codes("a.py").len(), expected, "{text}");
    }
}

#[test]
fn each_way_to_bind_a_tensor_has_a_hint() {
    let mut editor = Editor::with(&[]);
    editor.tell(
        "didOpen",
        "a.py",
        "(w := ones(3))\nw += 1\n[r for r in [w]]\nfor e in eye(2): pass\nclass A: pass\nA.w = w\n",
    );
    assert_eq!(editor.hints("a.py"), ["0:2 : f64[3]", "1:1 : f64[3]", "2:8 : f64[3]", "3:5 : f64[2]", "5:3 : f64[3]"]);
}

#[test]
fn a_module_that_has_never_been_saved_is_imported() {
    let mut editor = Editor::with(&[("a.py", "")]);
    editor.tell("didOpen", "a.py", "from sizes import N\nx = ones(N)\n");
    assert_eq!(editor.codes("a.py"), ["1 check::skipped"]);
    editor.tell("didOpen", "sizes.py", "N = 4\n");
    assert_eq!(editor.hints("a.py"), ["1:1 : f64[N=4]"]);
}
