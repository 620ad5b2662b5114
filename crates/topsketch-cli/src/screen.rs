//! Lines at the foot of a terminal that are redrawn in place.
//!
//! The cursor rests at the start of an empty line. So the `^C` that a terminal echoes wraps nothing,
//! and the last drawing can still be taken back. `indicatif` leaves it at the right edge, where `^C`
//! wraps and one line of the live chart would stay behind.

use std::sync::Mutex;

use console::{Term, truncate_str};

use topsketch_scan::lock;

/// Holds how many lines are showing.
#[derive(Default)]
pub struct Screen(Mutex<usize>);

impl Screen {
    /// As much of `view` as fits, and `status` under it.
    pub fn draw(&self, view: &str, status: &str) {
        let (mut shown, terminal) = (lock(&self.0), Term::buffered_stderr());
        let (rows, columns) = terminal.size();
        erase(&terminal, &mut shown);
        for line in view.lines().take(usize::from(rows).saturating_sub(2)).chain([status]) {
            _ = terminal.write_line(&truncate_str(line, columns.into(), ""));
            *shown += 1;
        }
        _ = terminal.flush();
    }

    /// Takes the lines back, and keeps them away while `print` runs.
    pub fn cleared<T>(&self, print: impl FnOnce() -> T) -> T {
        let mut shown = lock(&self.0);
        erase(&Term::stderr(), &mut shown);
        print()
    }
}

fn erase(terminal: &Term, shown: &mut usize) {
    if *shown > 0 {
        _ = terminal.move_cursor_up(std::mem::take(shown));
        _ = terminal.clear_to_end_of_screen();
    }
}
