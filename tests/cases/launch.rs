//! Starts tsr and collects what it does. A crash or a hang is an error.

use crate::Result;
use crate::case::Step;
use crate::json;
use serde_json::Value as Json;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use wait4::{ResUse, Wait4};

const USUAL_SECONDS: u64 = 30;
/// A case's seconds are for a release build on an idle machine.
const SLOWDOWN: u64 = 10;
/// A run that allocates without end must not take the machine down.
const ADDRESS_SPACE_KIB: u64 = 12 << 20;
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub peak_bytes: u64,
    pub events: Vec<Json>,
}

impl Outcome {
    pub fn events_of(&self, kind: &str) -> Vec<&Json> {
        self.events.iter().filter(|event| event["event"] == kind).collect()
    }
}

pub fn tsr(step: &Step, folder: &Path) -> Result<Outcome> {
    let line = step.command_line();
    let stdin = match &line.input {
        Some(name) => File::open(folder.join(name))?.into(),
        None => Stdio::null(),
    };
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("ulimit -v {ADDRESS_SPACE_KIB} 2>/dev/null; exec \"$@\"")).arg("sh");
    command.arg(binary()?).args(&line.args).current_dir(folder);
    command.env("NO_COLOR", "1").env("HOME", folder).env("PATH", "");
    command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX").env_remove("PYTHONPATH");
    let child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let ended = wait(child, step.seconds.unwrap_or(USUAL_SECONDS) * SLOWDOWN)?;

    let (stdout, stderr) = (read(stdout)?, read(stderr)?);
    let status = ended.status.code().unwrap_or(-1);
    ensure!((0..=2).contains(&status) && !stderr.contains("panicked at"), "crashed ({}): {stderr:.400}", ended.status);
    let events = if line.args.iter().any(|arg| arg == "--json") { events(&stdout)? } else { Vec::new() };
    Ok(Outcome { status, stdout, stderr, peak_bytes: ended.rusage.maxrss, events })
}

fn binary() -> Result<PathBuf> {
    let path = std::env::var_os("TSR").unwrap_or_else(|| env!("CARGO_BIN_EXE_tsr").into());
    Ok(std::path::absolute(path)?)
}

fn wait(mut child: Child, seconds: u64) -> Result<ResUse> {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < deadline {
        if let Some(ended) = child.try_wait4()? {
            return Ok(ended);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill()?;
    child.wait()?;
    Err(format!("hung: still running after {seconds} seconds").into())
}

fn read(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn events(stdout: &str) -> Result<Vec<Json>> {
    let mut events = Vec::new();
    for line in stdout.lines().filter(|line| !line.is_empty()) {
        let event = serde_json::from_str(line).map_err(|_| format!("not JSON on standard output: {line:.200}"))?;
        json::text(&event, "event")?;
        events.push(event);
    }
    Ok(events)
}
