//! Data files: what is read, what is refused, and what is left on disk.
#![allow(clippy::unwrap_used)]

mod common;

use common::{Outcome, tsr_in};
use rand_mt::Mt;
use std::fs;
use tempfile::{TempDir, tempdir};

fn run(folder: &TempDir, args: &[&str], source: &str) -> Outcome {
    tsr_in(folder.path(), args, source.as_bytes())
}

fn names(folder: &TempDir) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_dtype_and_view_reads_back() {
    let source = "
for dtype in [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64]:
    x = (arange(24).reshape(2, 3, 4) * 4.7).astype(dtype)
    for view in [x, x.T[::-1], x[1, 1, 1], x[:0], broadcast_to(x[0, 1], (2, 4))]:
        save('x.safetensors', {'x': view})
        copies = [load('x.safetensors')['x']]
        if dtype != bf16:
            save('x.npy', view); save('x.npz', {'x': view}); np.savez_compressed('z', view)
            copies += [load('x.npy'), load('x.npz')['x'], load('z.npz')['arr_0']]
        assert all([array_equal(copy, view) and copy.dtype == view.dtype for copy in copies])
    save('x.csv', x[1].T)
    assert array_equal(load('x.csv'), x[1].T)";
    let outcome = run(&tempdir().unwrap(), &["-"], source);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
}

#[test]
fn tables_are_read_rightly_or_refused() {
    let usual = "[[1.5, 2000.0], [-3.0, 4.25]]";
    let folder = tempdir().unwrap();
    for (text, options, expected) in [
        ("1.5,2000\n-3,4.25", "", usual),
        ("\u{feff}a;b;\r\n1,5;2.000;\r\n;;\r\n−3;4,25;\r\n", "", usual),
        ("Run,5\n\na, b\r1.5, \"2,000\"\r-3, 4.25\r", "", usual),
        ("# a b\n  1.5  2e3\n -3\t4.25\n# end\n", "columns=['a', 'b']", usual),
        ("name\tb\ta\nx, y\t2 000\t1,5\nz\t4,25\t-3\n", "columns=[-1, 'b']", usual),
        ("id,v\n1,\"[1.5\n 2000.]\"\n2,[-3, 4.25]\n", "columns='v'", usual),
        ("name,x\na,\nb,3\n", "columns='x'", "file::missing"),
        ("name,x\na,3\nTotal,3\n", "columns='x'", "file::totals"),
        ("1,234\t5,678\n", "", "file::ambiguous"),
        ("a\tb\n1\t\n\t2\n", "", "file::missing"),
        ("1 234,5\n2 000,25\n", "", "file::ambiguous"),
        ("price\n1,5\n2,25\n", "", "file::ambiguous"),
        (",0,1\n0,1.5,2\n", "", "file::ambiguous"),
        ("a;b\n1;2,5\n3.5;4\n", "", "file::cell"),
        ("loss\n#DIV/0!\n0.5\n", "", "file::cell"),
        ("a,b\n#DIV/0!,n.a.\n2,3\n4,5", "", "file::cell"),
        ("a,b\nn.a.,?\n-,-\n2,3\n", "", "file::cell"),
        ("#REF!,#NAME?\n2,3\n", "", "file::cell"),
        ("month,cost\nJan,$1\nFeb,2\n", "columns='cost'", "file::cell"),
        ("a,b\n%,-\n1.5,2000\n-3,4.25", "", usual),
        ("10%,90%\n1.5,2000\n-3,4.25", "", usual),
        ("1,2\nx,y\n3,4\n", "", "file::cell"),
        ("a,b,c\n1,2\n4,5,6\n", "", "file::ragged"),
        ("a,b\n1,2\n", "columns='c'", "file::column"),
        ("Loss,LOSS\n1,2\n", "columns='loss'", "file::column"),
        ("Loss,LOSS\n1,2\n", "columns='LOSS'", "[[2.0]]"),
        ("\" Loss\",b\n1,2\n", "columns='loss'", "[[1.0]]"),
    ] {
        fs::write(folder.path().join("t.csv"), text).unwrap();
        let outcome = run(&folder, &["--json", "-"], &format!("print(load('t.csv', {options}).tolist())"));
        let found =
            outcome.codes().pop().unwrap_or_else(|| outcome.events("print")[0]["text"].as_str().unwrap().into());
        assert_eq!(found.trim_end(), expected, "{text:?}");
    }
}

#[test]
fn nothing_is_written_by_check_an_unknown_branch_or_a_failed_save() {
    let folder = tempdir().unwrap();
    assert_eq!(run(&folder, &["check", "-"], "save('x.npy', ones(3))\nload('./x.npy') @ ones(5)").status, 0);
    assert_eq!(run(&folder, &["-"], "if f32[3].sum() > 0: save('x.npy', ones(3))").status, 0);
    assert!(names(&folder).is_empty());

    fs::write(folder.path().join("old.txt"), "old").unwrap();
    assert_eq!(run(&folder, &["-"], "np.savetxt('old.txt', [1], header='new', fmt='%q')").status, 1);
    assert_eq!(names(&folder), ["old.txt"]);
    assert_eq!(fs::read(folder.path().join("old.txt")).unwrap(), b"old");
}

#[test]
fn an_error_names_the_file_that_gave_a_size() {
    let source = "path = 'x.npy'\nsave(path, ones(7))\nx = load(path)\nx + ones(2)";
    assert!(run(&tempdir().unwrap(), &["-"], source).stderr.contains("7 comes from the file x.npy"));
}

#[test]
fn names_stay_text() {
    let folder = tempdir().unwrap();
    let source = "save('t.csv', {'=1+1': [1], '7': [2]})\nload('t.csv', columns=['7', '=1+1'])
save('t.npz', {'\\x1b[2J': 1})";
    assert_eq!(run(&folder, &["-"], source).status, 0);
    assert_eq!(fs::read_to_string(folder.path().join("t.csv")).unwrap(), "\"'=1+1\",\"'7\"\n1,2\n");
    assert!(run(&folder, &["info", "t.npz"], "").stdout.contains("\\x1b[2J"));
}

fn mangled(mut bytes: Vec<u8>, random: &mut Mt) -> Vec<u8> {
    const INSERTS: [&str; 12] = ["\"", "[", "]", ",", ";", "\n", "\r", "-", "{{{{", "é", "# ", "99999999999999999999"];
    let mut below = |limit: usize| random.next_u32() as usize % limit.max(1);
    for _ in 0..=below(3) {
        let at = below(bytes.len());
        let (removed, added) = match below(6) {
            0 => (bytes.len(), vec![]),
            1 => (1, vec![below(256) as u8]),
            2 => (4, vec![0xff; 4]),
            3 => (1, vec![b'0' + below(10) as u8]),
            4 => (below(9), vec![]),
            _ => (0, INSERTS[below(INSERTS.len())].into()),
        };
        bytes.splice(at..bytes.len().min(at + removed), added);
    }
    bytes
}

#[test]
fn mangled_files_give_a_value_or_an_error_that_names_them() {
    let (folder, mut random) = (tempdir().unwrap(), Mt::new(7));
    let source = "x = arange(6.0).reshape(2, 3); d = {'x': x, 'y': x > 2}
save('a.npy', x); save('b.npz', d); np.savez_compressed('c', **d); save('d.safetensors', d); np.savetxt('e.txt', x)";
    assert_eq!(run(&folder, &["-"], source).status, 0);
    fs::write(folder.path().join("f.csv"), "Title\n\na;\"b\";v\r\n1,5;2.000;[1 2]\r\n3;NA;\"[3, 4]\"\r\n").unwrap();
    let mut samples = names(&folder);
    samples.sort();
    let mut calls = Vec::new();
    for sample in samples {
        let bytes = fs::read(folder.path().join(&sample)).unwrap();
        for number in 0..400 {
            let name = format!("mangled{number}{sample}");
            fs::write(folder.path().join(&name), mangled(bytes.clone(), &mut random)).unwrap();
            calls.push(format!("load('{name}');"));
            calls.extend(sample.ends_with(".txt").then(|| format!("np.loadtxt('{name}');")));
            calls.extend(sample.ends_with(".csv").then(|| format!("load('{name}', columns=['v', 0], header=True);")));
        }
    }
    // Each call is a program of its own to the REPL, which goes on after errors as `check` does.
    for args in [&["--json", "--max-memory", "50MB"][..], &["check", "--json", "-"]] {
        let errors = run(&folder, args, &calls.join("\n")).events("error");
        assert!(errors.len() > calls.len() / 2);
        for error in errors {
            let (code, message) = (error["code"].as_str().unwrap(), error["message"].as_str().unwrap());
            assert!(code.starts_with("file::") || code == "limit::size", "{error}");
            assert!(message.contains("mangled") && !message.contains(char::is_control), "{error}");
        }
    }
}

#[test]
fn mangled_checkpoints_give_a_value_or_an_error_that_names_them() {
    let (folder, mut random) = (tempdir().unwrap(), Mt::new(8));
    let source = "import torch\nx = torch.ones(2, 3)
torch.save({'model': torch.nn.Linear(3, 2).state_dict(), 'more': [x, (x, 1.5, None), 'text', 2**40]}, 'a.pt')";
    assert_eq!(run(&folder, &["-"], source).status, 0);
    let whole = fs::read(folder.path().join("a.pt")).unwrap();
    let mut calls = Vec::new();
    for number in 0..800 {
        // The archive's checksums would stop most damage before it reached the pickle.
        let bytes = match number % 4 {
            0 => mangled(whole.clone(), &mut random),
            _ => with_pickle(&whole, |pickle| mangled(pickle, &mut random)),
        };
        fs::write(folder.path().join(format!("mangled{number}.pt")), bytes).unwrap();
        calls.push(format!("load('mangled{number}.pt');"));
    }
    for args in [&["--json", "--max-memory", "50MB"][..], &["check", "--json", "-"]] {
        let errors = run(&folder, args, &calls.join("\n")).events("error");
        assert!(errors.len() > calls.len() / 2);
        for error in errors {
            let (code, message) = (error["code"].as_str().unwrap(), error["message"].as_str().unwrap());
            assert!(code.starts_with("file::") || code.starts_with("limit::"), "{error}");
            assert!(message.contains("mangled") && !message.contains(char::is_control), "{error}");
        }
    }
}

/// A checkpoint whose pickle has been changed.
fn with_pickle(checkpoint: &[u8], mut change: impl FnMut(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    use std::io::{Cursor, Read, Write};
    let mut old = zip::ZipArchive::new(Cursor::new(checkpoint)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for at in 0..old.len() {
        let (mut entry, mut bytes) = (old.by_index(at).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.name().unwrap();
        new.start_file(&name, stored).unwrap();
        new.write_all(&if name.ends_with(".pkl") { change(bytes) } else { bytes }).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn mangled_settings_give_a_value_or_a_file_error() {
    let (folder, mut random) = (tempdir().unwrap(), Mt::new(9));
    let samples = [
        ("json.load", "r", r#"{"model": {"width": 64, "rates": [1e-3, -2.5]}, "name": "a\u00e9", "seed": null}"#),
        (
            "yaml.safe_load",
            "r",
            "base: &base\n  width: 64\nmodel:\n  <<: *base\n  rates: [1.0e-3, {a: 'b'}]\nnote: |\n  text\n",
        ),
        ("tomllib.load", "rb", "[model]\nwidth = 64\nrates = [1e-3, 2.5]\n[[runs]]\nname = \"a\"\n"),
    ];
    for (reader, mode, text) in samples {
        let mut calls = vec!["import json, tomllib, yaml".to_string()];
        for number in 0..300 {
            fs::write(folder.path().join(format!("mangled{number}")), mangled(text.into(), &mut random)).unwrap();
            calls.push(format!("{reader}(open('mangled{number}', '{mode}'));"));
        }
        let outcome = run(&folder, &["check", "--json", "-"], &calls.join("\n"));
        assert_eq!(outcome.status, 1, "{}", outcome.stderr);
        assert!(outcome.events("error").len() > 50);
        for error in outcome.events("error") {
            let (code, message) = (error["code"].as_str().unwrap(), error["message"].as_str().unwrap());
            assert!(code.starts_with("file::") || code.starts_with("limit::"), "{error}");
            assert!(message.contains("mangled"), "{error}");
        }
    }
}

#[test]
fn a_column_loads_by_the_name_that_it_was_saved_under() {
    let source = r##"names = ["# a", "a", "a ", " a", "A", "'a", "=a", "'=a", "1", "'1", 'a"', "# b"]
save("t.csv", {name: [at] for at, name in enumerate(names)})
print([name for at, name in enumerate(names) if load("t.csv", columns=name).item() != at])"##;
    let outcome = run(&tempdir().unwrap(), &["-"], source);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("[]\n", ""));
}

#[test]
fn only_an_archive_has_an_archives_methods() {
    let source = "np.savez('a', w=ones(2))\nwith np.load('a.npz') as f: save('b.npz', f)\nf.close()
print(f.files, f['w'], list(load('b.npz')), hasattr({}, 'files'), hasattr({}, 'close'))\nwith {}: pass";
    let outcome = run(&tempdir().unwrap(), &["--json", "-"], source);
    assert_eq!(outcome.events("print")[0]["text"], "['w'] [1. 1.] ['w'] False False\n");
    assert_eq!(outcome.codes(), ["type::call"]);
    let shown = run(&tempdir().unwrap(), &["-"], "np.savez('a', w=ones(9))\nnp.load('a.npz')");
    assert_eq!(shown.stdout, "{'w': f64[9]}\n");
}

#[test]
fn the_help_for_a_cell_can_be_followed() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("t.csv"), "name,n,price,share,late\nAnn,1,\"$1,200.50\",12%,1\nBo,2,$3,5%,x\n")
        .unwrap();
    for (column, help) in [
        ("price", "plain numbers"),
        ("share", "plain numbers"),
        ("name", "take this column out"),
        ("late", "leave it empty"),
    ] {
        let errors = run(&folder, &["--json", "-"], &format!("load('t.csv', columns='{column}')")).events("error");
        assert!(errors[0]["help"].to_string().contains(help), "{}", errors[0]);
    }
    let errors = run(&folder, &["info", "--json", "t.csv"], "").events("error");
    assert!(errors[0]["help"].to_string().contains("load(FILE"));
}

#[test]
fn strings_in_an_archive_stop_only_their_own_use() {
    let folder = tempdir().unwrap();
    run(&folder, &["-"], "save('x.npy', ones(2))");
    let numbers = fs::read(folder.path().join("x.npy")).unwrap();
    let (mut strings, at) = (numbers.clone(), numbers.windows(3).position(|code| code == b"<f8").unwrap());
    strings[at..at + 3].copy_from_slice(b"<U2");
    let mut archive = zip::ZipWriter::new(fs::File::create(folder.path().join("a.npz")).unwrap());
    for (name, bytes) in [("x.npy", numbers), ("names.npy", strings)] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, &bytes).unwrap();
    }
    archive.finish().unwrap();
    for load in ["load", "np.load"] {
        let outcome =
            run(&folder, &["--json", "-"], &format!("a = {load}('a.npz')\nprint(list(a), a['x'])\na['names']"));
        assert_eq!(outcome.events("print")[0]["text"], "['x', 'names'] [1. 1.]\n");
        assert_eq!(outcome.codes(), ["file::dtype"]);
    }
    let info = run(&folder, &["info", "a.npz"], "");
    assert!(info.status == 0 && info.stdout.contains("names   not read") && info.stderr.contains("strings"));
}

#[test]
fn info_lists_the_shards_of_an_index() {
    let folder = tempdir().unwrap();
    run(&folder, &["-"], "save('a.safetensors', {'w': ones((2, 3), f32)}); save('b.safetensors', {'v': ones(5, f16)})");
    let info = |places: &str| {
        fs::write(folder.path().join("m.safetensors.index.json"), format!(r#"{{"weight_map": {places}}}"#)).unwrap();
        run(&folder, &["info", "m.safetensors.index.json"], "")
    };
    let listed = info(r#"{"w": "a.safetensors", "v": "b.safetensors"}"#).stdout;
    assert!(listed.contains("f32[2, 3]") && listed.contains("f16[5]"), "{listed}");
    for places in [r#"{"w": "gone.safetensors"}"#, r#"{"w": "../a.safetensors"}"#, "3"] {
        assert_eq!(info(places).status, 1, "{places}");
    }
}

#[test]
fn a_tensor_of_eight_bit_floats_stops_only_its_own_use() {
    let folder = tempdir().unwrap();
    let header = r#"{"small": {"dtype": "F8_E4M3", "shape": [2, 2], "data_offsets": [0, 4]},
        "scale": {"dtype": "F32", "shape": [1], "data_offsets": [4, 8]}}"#;
    let bytes = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[1; 4], &2.5_f32.to_le_bytes()].concat();
    fs::write(folder.path().join("q.safetensors"), bytes).unwrap();
    let info = run(&folder, &["info", "q.safetensors"], "");
    let shown = info.stdout + &info.stderr;
    assert!(info.status == 0 && shown.contains("F8_E4M3[2, 2]") && shown.contains("f32[1]"), "{shown}");
    assert_eq!(run(&folder, &["-"], "print(load('q.safetensors')['scale'])").stdout, "[2.5]\n");
    assert_eq!(run(&folder, &["--json", "-"], "load('q.safetensors')['small'] + 1").codes(), ["file::dtype"]);
}

#[cfg(unix)]
#[test]
fn an_archive_that_cannot_be_written_gives_one_error_and_no_file() {
    let folder = tempdir().unwrap();
    let limited = "trap '' XFSZ; ulimit -f 8; exec \"$0\" -e 'np.savez(\"big\", ones(100000))'";
    let mut shell = std::process::Command::new("sh");
    let outcome = shell.args(["-c", limited, env!("CARGO_BIN_EXE_tsr")]).current_dir(&folder).output().unwrap();
    let report = String::from_utf8(outcome.stderr).unwrap();
    assert!(report.starts_with("file::") && !report.contains("ZipWriter"), "{report}");
    assert_eq!(names(&folder), [""; 0]);
}
