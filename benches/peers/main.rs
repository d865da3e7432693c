//! Gives the same programs to tsr and to Python, checks that they agree, and prints the ratios of time and memory.
//!
//! `cargo bench -- WORD…` runs the groups of those names. `$PYTHON`, or `python3`, needs NumPy. `$TORCH_PYTHON`,
//! or else the same, needs PyTorch.

mod beside_ndarray;
mod editor;

use std::env::var_os;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PROGRAMS: [&str; 12] =
    ["large", "families", "matmul", "small", "scalar", "objects", "gpt2", "mlp", "kmeans", "stencil", "nn", "training"];
/// The two sides take turns this often, and the best of each counts.
const ROUNDS: usize = 3;

struct Run {
    stdout: String,
    seconds: f64,
    megabytes: f64,
}

fn tsr(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tsr"));
    command.args(args);
    command
}

fn python(args: &[&str]) -> Command {
    python_of("PYTHON", args)
}

fn python_for(source: &str) -> (Command, &str) {
    (python_of(if source.contains("import torch") { "TORCH_PYTHON" } else { "PYTHON" }, &["-"]), source)
}

fn python_of(variable: &str, args: &[&str]) -> Command {
    let mut command = Command::new(var_os(variable).or(var_os("PYTHON")).unwrap_or("python3".into()));
    // These would hold OpenBLAS to a kernel other than its best.
    command.args(args).env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    command
}

fn run(command: &mut Command, input: &str) -> Result<Run> {
    let (started, mut stdout, mut stderr) = (Instant::now(), String::new(), String::new());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("no input")?.write_all(input.as_bytes())?;
    child.stdout.take().ok_or("no output")?.read_to_string(&mut stdout)?;
    child.stderr.take().ok_or("no output")?.read_to_string(&mut stderr)?;
    let ended = child.wait4()?;
    if !ended.status.success() {
        return Err(format!("{command:?} failed:\n{stderr}").into());
    }
    Ok(Run { stdout, seconds: started.elapsed().as_secs_f64(), megabytes: ended.rusage.maxrss as f64 / 1e6 })
}

/// The runs of each of two commands.
fn in_turns(rounds: usize, mut sides: [(Command, &str); 2]) -> Result<[Vec<Run>; 2]> {
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for ((command, input), runs) in sides.iter_mut().zip(&mut runs) {
            runs.push(run(command, input)?);
        }
    }
    Ok(runs)
}

fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}

fn print_row(name: &str, unit: &str, [ours, theirs]: [f64; 2]) {
    println!("{name:44} {ours:10.2} {unit} {theirs:10.2} {unit} {:8.3}", ours / theirs);
}

fn source(name: &str) -> Result<String> {
    Ok(std::fs::read_to_string(format!("benches/programs/{name}.tsr"))?)
}

/// A number on one of the lines that `measure` prints.
fn field(run: &Run, line: usize, column: usize) -> f64 {
    run.stdout.lines().nth(line).and_then(|line| line.split('\t').nth(column)?.parse().ok()).unwrap_or(f64::NAN)
}

fn compare_program(name: &str) -> Result<()> {
    let source = source("measure")? + &source(name)?;
    let sides = in_turns(ROUNDS, [(tsr(&["-"]), &source), python_for(&source)])?;
    let mut ratios = Vec::new();
    for (line, title) in sides[1][0].stdout.lines().filter_map(|line| line.split('\t').next()).enumerate() {
        let [ours, theirs] = sides.each_ref().map(|runs| [2, 3].map(|column| field(&runs[0], line, column)));
        if !ours.iter().zip(theirs).all(|(ours, own)| (ours - own).abs() <= 1e-4 * theirs[1]) {
            return Err(format!("{title}: tsr's sums are {ours:?}, and Python's {theirs:?}").into());
        }
        let times = sides.each_ref().map(|runs| 1000.0 * least(runs.iter().map(|run| field(run, line, 1))));
        print_row(title, "ms", times);
        ratios.push(times[0] / times[1]);
    }
    if ratios.len() > 1 {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let (slowest, slower) =
            (ratios.iter().copied().fold(0.0, f64::max), ratios.iter().filter(|ratio| **ratio > 1.0).count());
        println!("{name}: geometric mean {mean:.3}, slowest {slowest:.3}, {slower} of {} above 1", ratios.len());
    }
    print_row(&format!("{name}: peak memory"), "MB", sides.map(|runs| least(runs.iter().map(|run| run.megabytes))));
    Ok(())
}

fn compare_processes(title: &str, sides: [(Command, &str); 2]) -> Result<()> {
    let sides = in_turns(3 * ROUNDS, sides)?;
    print_row(title, "ms", sides.each_ref().map(|runs| 1000.0 * least(runs.iter().map(|run| run.seconds))));
    print_row("  peak memory", "MB", sides.map(|runs| least(runs.iter().map(|run| run.megabytes))));
    Ok(())
}

fn starting() -> Result<()> {
    let import = || (python(&["-c", "import numpy"]), "");
    compare_processes("first answer / import numpy", [(tsr(&["-e", "ones(3)"]), ""), import()])?;
    compare_processes(
        "check of 80 layers / import numpy",
        [(tsr(&["check", "scripts/transformer.tsr"]), ""), import()],
    )?;
    let check = || (tsr(&["check", "benches/programs/gpt2_model.tsr", "-e", "GPT2()(i64[batch, seq])"]), "");
    compare_processes("check of GPT-2 / import numpy", [check(), import()])?;
    let on_meta = source("gpt2_model")? + "with torch.device('meta'): GPT2()(torch.zeros(8, 1024, dtype=torch.long))";
    compare_processes("check of GPT-2 / meta device", [check(), python_for(&on_meta)])
}

/// A training script of 300 lines, and the folder `$REPOSITORY` if that is set.
fn projects() -> Result<()> {
    let import = || python_for("import torch");
    let script = tsr(&["check", "benches/programs/train.tsr"]);
    compare_processes("check of a training script / import torch", [(script, ""), import()])?;
    let step = ["benches/programs/gpt2_model.tsr", "--train", "--budget", "24GiB", "-e", "GPT2()(i64[batch, 1024])"];
    let memory = tsr(&[&["memory"], &step[..]].concat());
    compare_processes("the batch that fits GPT-2 / import torch", [(memory, ""), import()])?;
    let Some(folder) = var_os("REPOSITORY") else { return Ok(()) };
    let mut check = tsr(&["check"]);
    check.arg(folder);
    compare_processes("check of a repository / import torch", [(check, ""), import()])
}

/// A model of transformers, which `$TRANSFORMERS_PYTHON` has, against building and calling it on the meta device.
fn packages() -> Result<()> {
    let Some(environment) = var_os("TRANSFORMERS_PYTHON") else { return Ok(()) };
    let source = source("bert")?;
    let mut check = tsr(&["check", "benches/programs/bert.tsr", "--python"]);
    check.arg(environment);
    let on_meta = source.replace("import torch\n", "import torch\ntorch.set_default_device('meta')\n");
    compare_processes(
        "check of BERT / meta device",
        [(check, ""), (python_of("TRANSFORMERS_PYTHON", &["-"]), &on_meta)],
    )
}

/// A program that imports 800 modules of 50 names each.
fn modules() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for module in 0..800 {
        let define = |name: usize| match name % 5 {
            0 => format!("def f{module}_{name}(x):\n    return x + {name}\n"),
            _ => format!("N{module}_{name} = {name}\n"),
        };
        std::fs::write(folder.path().join(format!("m{module}.py")), String::from_iter((0..50).map(define)))?;
    }
    let main = folder.path().join("main.py");
    std::fs::write(&main, String::from_iter((0..800).map(|module| format!("import m{module}\n"))))?;
    let main = main.to_string_lossy();
    compare_processes("800 modules of 50 names", [(tsr(&[&main]), ""), (python(&["-B", &main]), "")])
}

fn scaling() -> Result<()> {
    // A loop over so many layers would be cut short, so they are written out.
    let script = std::fs::read_to_string("scripts/transformer.tsr")?;
    let layers = |count| script.clone() + &"x = x + attend(norm(x))\nx = x + feed_forward(norm(x))\n".repeat(count);
    let check = || tsr(&["check", "-", "--dim", "layers=1"]);
    compare_processes("800 layers / 80", [(check(), &layers(799)), (check(), &layers(79))])?;
    let tenfold = |title, program: &dyn Fn(usize) -> String| {
        compare_processes(title, [(tsr(&["-"]), &program(10)), (tsr(&["-"]), &program(1))])
    };
    tenfold("ten times the elements", &|k| format!("x = ones({k} * 10**7, f32)\nfor _ in range(5): exp(x * 2).sum()"))?;
    tenfold("ten times the lines", &|k| "x = ones((2, 3)).T @ ones(2)\n".repeat(k * 2000))?;
    tenfold("ten times the loop steps", &|k| format!("x = eye(4)\nfor _ in range({k} * 20000): x = tanh(x + 1).T"))
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| word == name);
    let versions =
        "import sys, numpy; print('Python', sys.version.split()[0], 'with NumPy', numpy.__version__, end=', ')";
    let peer = run(&mut python(&["-c", versions]), "")?.stdout;
    let kernel = python(&["-c", "import numpy"]).env("OPENBLAS_VERBOSE", "2").output()?.stderr;
    println!("{peer}OpenBLAS {}", String::from_utf8_lossy(&kernel).trim());
    println!("{:44} {:>13} {:>13} {:>8}", "", "tsr", "peer", "ratio");
    PROGRAMS.into_iter().filter(|name| is_wanted(name)).try_for_each(compare_program)?;
    is_wanted("starting").then(starting).transpose()?;
    is_wanted("projects").then(projects).transpose()?;
    is_wanted("packages").then(packages).transpose()?;
    is_wanted("editor").then(editor::compare_all).transpose()?;
    is_wanted("ndarray").then(beside_ndarray::compare).transpose()?;
    is_wanted("modules").then(modules).transpose()?;
    is_wanted("scaling").then(scaling).transpose().map(drop)
}
