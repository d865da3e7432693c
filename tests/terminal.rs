//! The REPL in a pseudo-terminal.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use expectrl::{Expect, Session, session::OsSession};
use std::{path::Path, process::Command, time::Duration};

struct Terminal(OsSession);

impl Terminal {
    fn open(home: &Path) -> Self {
        Self::of_kind(home, "xterm", "1")
    }

    fn of_kind(home: &Path, term: &str, no_color: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tsr"));
        command
            .env("HOME", home)
            .env_remove("XDG_DATA_HOME")
            .env("TERM", term)
            .env("NO_COLOR", no_color)
            .current_dir(home);
        let mut session = Session::spawn(command).unwrap();
        session.set_expect_timeout(Some(Duration::from_secs(30)));
        let mut terminal = Self(session);
        terminal.see("tsr> ");
        terminal
    }

    fn see(&mut self, text: &str) {
        assert!(self.0.expect(text).is_ok(), "the terminal never showed {text:?}");
    }

    /// Types a line without entering it. A busy machine may give a hint up, so this tries again.
    fn hint(&mut self, line: &str, hint: &str) {
        self.0.set_expect_timeout(Some(Duration::from_secs(1)));
        let is_shown = (0..30).any(|_| {
            self.0.send(format!("\x15{line}")).unwrap();
            self.0.expect(hint).is_ok()
        });
        assert!(is_shown, "{line} never had the hint {hint:?}");
        self.0.set_expect_timeout(Some(Duration::from_secs(30)));
        self.0.send("\x15").unwrap();
    }

    /// As `hint`, for a line whose Tabs need the type of a receiver.
    fn complete(&mut self, line: &str, answer: &str) {
        self.hint(&format!("{line}\r"), answer);
    }

    /// Sends keys, and waits for an answer and the prompt after it.
    fn ask(&mut self, keys: &str, answer: &str) {
        self.0.send(keys).unwrap();
        self.see(answer);
        self.see("tsr> ");
    }
}

#[test]
fn shows_types_grids_and_errors_and_keeps_its_variables() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("x = arange(6).reshape(2, 3)\r", "x: i64[2, 3]");
    terminal.ask("x + ones(2)\r", "╰────");
    terminal.ask("x.T\r", "2 │   2   5");
    terminal.ask(":vars\r", "48 B");
    terminal.ask(":help concat\r", "Joins tensors");
}

#[test]
fn takes_open_brackets_and_pastes() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("print(sum([20,\r22]))\r", "42");
    terminal
        .ask("\x1b[200~>>> def f(n):\n...     n += 1\n...\n...     return n * 111\n>>> f(1)\n999\x1b[201~\r", "222");
}

#[test]
fn ctrl_c_stops_the_evaluation_only() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.0.send("n = 61; print('go' * 2); sum(range(10 ** 15))\r").unwrap();
    terminal.see("gogo");
    terminal.ask("\x03", "interrupted");
    terminal.ask("print(n * 2)\r", "122");
}

#[test]
fn ctrl_c_stops_a_long_decomposition() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.0.send("a = rand(4000, 4000); print('go' * 2); s = np.linalg.svd(a)\r").unwrap();
    terminal.see("gogo");
    // Until then it copies the matrix, which Ctrl-C stops in any case.
    std::thread::sleep(Duration::from_secs(3));
    terminal.ask("\x03", "interrupted");
    terminal.ask("print(len(a) + 1)\r", "4001");
}

#[test]
fn a_dumb_terminal_has_no_colours_and_survives_ctrl_c_at_the_prompt() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::of_kind(home.path(), "dumb", "");
    terminal.ask("n = 61; print(n + 1)\r", "62");
    for _ in 0..3 {
        terminal.0.send("\x03").unwrap();
        // Signals that are sent at once arrive as one.
        std::thread::sleep(Duration::from_millis(100));
    }
    terminal.ask("print(n * 2)\r", "122");
    terminal.0.send("ones(2) + ones(3)\r").unwrap();
    let report = terminal.0.expect("╰────").unwrap();
    assert!(!report.before().contains(&0x1b));
}

#[test]
fn ctrl_c_leaves_each_with_and_finally() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    let script = "import torch\nlog = []\ndef spin():\n  with torch.no_grad():\n    try:\n      print('go' * 2)\n      while True: pass\n    finally: log.append(7)";
    std::fs::write(home.path().join("busy.py"), script).unwrap();
    terminal.0.send("from busy import *; spin()\r").unwrap();
    terminal.see("gogo");
    terminal.ask("\x03", "interrupted");
    terminal.ask("print(log, torch.is_grad_enabled())\r", "[7] True");
}

#[test]
fn a_hint_follows_the_dialect_of_a_result() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("import torch; y = torch.ones(2, 3, 8).exp(); y.transpose(0, 1)\r", "f32[3, 2, 8]");
    terminal.hint("y.exp().transpose(1, 2)", "# f32[2, 8, 3]");
}

#[test]
fn history_lasts_across_runs() {
    let home = tempfile::tempdir().unwrap();
    Terminal::open(home.path()).ask("print(111 * 3)\r", "333");
    Terminal::open(home.path()).ask("\x1b[A\r", "333");
}

#[test]
#[cfg(target_os = "linux")]
fn the_history_of_the_first_release_opens() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".local/share/tsr");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("history"), include_str!("data/release-0.1/history")).unwrap();
    let mut terminal = Terminal::open(home.path());
    // Ctrl-R finds the first entry, one of two lines, and one with a backslash.
    terminal.ask("\x12x = ar\r", "x: f64[2, 3]");
    terminal.0.send("\x12def tw\r\r").unwrap();
    terminal.ask("\x12slash\r", "back\\slash 30.0");
}

#[test]
fn hints_give_types_errors_and_signatures_and_change_nothing() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("loud.py"), "save('imported.npy', ones(2))").unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("x = ones((2, 3)); items = [1]\r", "x: f64[2, 3]");
    terminal.hint("x.T", "# f64[3, 2]");
    terminal.hint("x + ones(2)", "✗ cannot add");
    terminal.hint("x.sum(", "sum(axis=");
    terminal.hint("items.append(2); x[0] = 9; rand(); save('x.npy', x); ones((99999, 99999))", "# f64[99999, 99999]");
    for line in ["import loud", "while True: items.append(1)", "'a' * 10 ** 9"] {
        terminal.0.send(format!("{line}\x15")).unwrap();
    }
    terminal.ask("print(items, x.sum(), round(rand(), 3))\r", "[1] 6.0 0.549");
    assert!(!home.path().join("x.npy").exists() && !home.path().join("imported.npy").exists());
}

#[test]
fn tab_completes_names_methods_keywords_axes_and_paths() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("helpers.py"), "print(6 * 111)").unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("picture = ones((2, 3)).named('row', 'column')\r", "picture: f64");
    terminal.ask("y = pictu\t.sum(axis='colu\t')\r", "y: f64[row=2]");
    terminal.complete("z = picture.argma\t(axis=0, keepdim\tTrue)", "z: i64[1, column=3]");
    terminal.ask(":lo\t help\t\r", "666");
}

#[test]
fn takes_a_paste_that_is_not_bracketed() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("  def f(n):\r      n += 1\r\r      return n * 111\r  print(f(1))\r", "222");
}

#[test]
fn fixes_an_earlier_input_and_saves_what_succeeded() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("t = ones((3, 7))\r", "t: f64[3, 7]");
    terminal.ask("m = mean(t, axis=1)\r", "m: f64[3]");
    terminal.ask("out = t - m\r", "fix:");
    terminal.ask(":fix\r", "out: f64[3, 7]");
    terminal.ask(":save kept.py\r", "wrote 4 inputs to kept.py\r");
    terminal.ask(":save kept.py\r", "in place of what it held");
    let script = std::fs::read_to_string(home.path().join("kept.py")).unwrap();
    assert!(script.ends_with("m = mean(t, axis=1)\nm = mean(t, axis=1, keepdims=True)\nout = t - m\n"), "{script}");
}

#[test]
fn up_reaches_the_variables_of_the_failed_call() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("inner = lambda a: a @ a; (lambda b: inner(b.T))(ones((2, 3)))\r", "╰────");
    terminal.ask(":up\r", "48 B");
    terminal.ask(":up a\r", "a: f64[3, 2]");
    terminal.ask("print(a.size * 111)\r", "666");
}

#[test]
fn two_repls_at_once_keep_both_histories() {
    let home = tempfile::tempdir().unwrap();
    let (mut one, mut other) = (Terminal::open(home.path()), Terminal::open(home.path()));
    one.ask("print(111 * 3)\r", "333");
    other.ask("print(111 * 4)\r", "444");
    Terminal::open(home.path()).ask("\x12* 3\r", "333");
}

#[test]
fn a_report_fits_a_narrow_terminal() {
    let home = tempfile::tempdir().unwrap();
    let source = "table = ones((3, 7)).named('row', 'column'); centre = mean(table, axis=1)
a_result_with_a_name_that_is_far_too_long_for_this_terminal = table - centre  # and a comment";
    std::fs::write(home.path().join("wide.py"), source).unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.0.get_process_mut().set_window_size(60, 40).unwrap();
    terminal.0.send(":load wide.py\r").unwrap();
    terminal.see("shape::broadcast");
    let report = String::from_utf8(terminal.0.expect("fix:").unwrap().before().into()).unwrap();
    assert!(report.contains("[wide.py:2:69]") && report.contains("= table - centre"), "{report}");
    assert!(report.lines().all(|line| line.chars().count() <= 60), "{report}");
}

#[test]
fn a_list_of_completions_erases_the_hint_under_it() {
    let home = tempfile::tempdir().unwrap();
    ["a_1.npy", "a_2.npy"].iter().for_each(|name| std::fs::write(home.path().join(name), "").unwrap());
    Terminal::open(home.path()).hint("load('a_\t\t", "a_2.npy\x1b[K");
}

#[test]
fn tables_keep_their_code_when_wide_and_their_words_when_narrow() {
    let home = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(home.path());
    terminal.ask("scores: f32[batch_size, attention_heads, sequence_length, sequence_length]\r", "scores: f32");
    terminal.0.get_process_mut().set_window_size(200, 40).unwrap();
    terminal.0.send(":trace scores / scores.sum(axis=-1, keepdims=True)\r").unwrap();
    terminal.see("flops");
    terminal.see("scores / scores.sum(axis=-1, keepdims=True)");
    terminal.see("tsr> ");
    terminal.0.get_process_mut().set_window_size(60, 40).unwrap();
    terminal.0.send("summary(Sequential(Sequential(Sequential(Conv2d(3, 8, 3)))), f32[batch, 3, 32, 32])\r").unwrap();
    terminal.see("parameters");
    terminal.see("f32[batch,");
}
