//! What a person sees, in a pseudo-terminal whose screen is emulated.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{BINARY, Folder, eventually};

struct Terminal {
    screen: Arc<Mutex<vt100::Parser>>,
    master: Box<dyn MasterPty>,
    child: Box<dyn Child>,
}

impl Terminal {
    fn start(folder: &Folder, line: &str) -> Self {
        let size = PtySize { rows: 24, cols: 80, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let mut shell = CommandBuilder::new("bash");
        shell.args(["-c", &format!("exec {BINARY} {line}")]);
        shell.cwd(folder.path());
        shell.env("TERM", "xterm");
        let [rows, columns] = [size.rows, size.cols].map(|len| len.try_into().unwrap());
        let screen = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let (mut output, drawn) = (pair.master.try_clone_reader().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(len @ 1..) = output.read(&mut bytes) {
                drawn.lock().unwrap().process(&bytes[..len]);
            }
        });
        Self { screen, child: pair.slave.spawn_command(shell).unwrap(), master: pair.master }
    }

    /// The screen's lines, once it shows all of `parts`.
    #[track_caller]
    fn showing(&self, parts: &[&str]) -> String {
        eventually(|| {
            let lines: Vec<_> = self.screen.lock().unwrap().screen().rows(0, 80).collect();
            Some(lines.join("\n")).filter(|text| parts.iter().all(|part| text.contains(part)))
        })
    }

    fn press_ctrl_c(&mut self) -> u32 {
        let mut keyboard = self.master.take_writer().unwrap();
        keyboard.write_all(b"\x03").unwrap();
        eventually(|| self.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = self.child.kill();
        }
    }
}

#[test]
fn a_never_ending_pipe_shows_a_live_chart_in_place() {
    let folder = Folder::new();
    folder.run("mkfifo pipe").quiet();
    let mut terminal = Terminal::start(&folder, "top < pipe");
    let mut pipe = std::fs::File::options().write(true).open(folder.path().join("pipe")).unwrap();
    pipe.write_all(b"rain\nsun\nrain\n").unwrap();
    terminal.showing(&["1  rain", "3 events, 0 a second"]);
    pipe.write_all(b"sun\nsun\n\x1b[2J\n").unwrap();
    let live = terminal.showing(&["1  sun", r"\x1b[2J", "6 events"]);
    assert_eq!(live.matches("rain").count(), 1, "{live}");

    assert_eq!(terminal.press_ctrl_c(), 130);
    let last = terminal.showing(&["Total 6 in the part that was read", "interrupted"]);
    assert!(last.matches("rain").count() == 1 && !last.contains("a second"), "{last}");
}

#[test]
fn long_work_shows_a_progress_bar() {
    let folder = Folder::new();
    // A file with a hole is large and takes no disk.
    folder.run("echo word > huge; truncate -s 500G huge").quiet();
    let mut terminal = Terminal::start(&folder, "top --words huge");
    terminal.showing(&["░", "%"]);
    assert_eq!(terminal.press_ctrl_c(), 130);
    assert!(!terminal.showing(&["1  word", "interrupted"]).contains('░'));
}

#[test]
fn a_long_key_is_cut_to_the_screen() {
    let folder = Folder::with("a", "x".repeat(200));
    let table = Terminal::start(&folder, "top a").showing(&["Every row is certain"]);
    assert!(table.lines().nth(1).unwrap().contains("x…      1  100.0%"), "{table}");
}
