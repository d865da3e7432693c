//! The time from an edit to its diagnostics, beside a fresh `tsr check`, and the server's memory over many edits.

use super::{Result, print_row, run, source, tsr};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;
use sysinfo::{Pid, ProcessesToUpdate, System};

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Of the server and its workers.
fn megabytes(server: u32) -> f64 {
    let (mut system, server) = (System::new(), Pid::from_u32(server));
    system.refresh_processes(ProcessesToUpdate::All, true);
    let processes = system.processes().values().filter(|process| process.thread_kind().is_none());
    let own = processes.filter(|process| process.pid() == server || process.parent() == Some(server));
    own.map(|process| process.memory() as f64 / 1e6).sum()
}

fn compare(title: &str, text: &str, edits: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("edited.py");
    std::fs::write(&file, text)?;
    let mut server = tsr(&["lsp"]).current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = (server.stdin.take().ok_or("no input")?, server.stdout.take().ok_or("no output")?);
    let mut output = BufReader::new(output);
    let (mut times, mut memory) = ([Vec::new(), Vec::new()], [0.0_f64; 2]);
    for edit in 0..edits {
        let document = json!({"uri": format!("file://{}", file.display()), "text": format!("{text}\n# {edit}")});
        let message = json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}).to_string();
        let (started, mut header) = (Instant::now(), String::new());
        input.write_all(format!("Content-Length: {}\r\n\r\n{message}", message.len()).as_bytes())?;
        output.read_line(&mut header)?;
        times[0].push(1000.0 * started.elapsed().as_secs_f64());
        let length: u64 = header.trim_start_matches("Content-Length:").trim().parse()?;
        std::io::copy(&mut std::io::Read::take(&mut output, length + 2), &mut std::io::sink())?;
        if edit % 7 == 0 {
            times[1].push(1000.0 * run(&mut tsr(&["check", &file.to_string_lossy()]), "")?.seconds);
            let half = &mut memory[usize::from(edit < edits / 2)];
            *half = half.max(megabytes(server.id()));
        }
    }
    drop(input);
    server.wait()?;
    print_row(&format!("an edit of {title} / check"), "ms", times.map(median));
    print_row(&format!("  memory, second half of {edits} edits / first"), "MB", memory);
    Ok(())
}

pub fn compare_all() -> Result<()> {
    compare("GPT-2", &(source("gpt2_model")? + "\n# tsr: check GPT2()(i64[batch, seq])"), 1000)?;
    compare("a training script", &source("train")?, 70)
}
