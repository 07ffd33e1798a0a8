//! Takes the terminal over, and gives it back on every way out: return, error, panic, suspension.

use std::io::{self, Stdout};
use std::mem::ManuallyDrop;
use std::panic;

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::{Frame, Terminal};
use rustix::process::{self, Signal};

/// `Terminal` is never dropped: if the terminal has gone, its destructor panics in `eprintln!`.
pub struct Screen(ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>);

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let report_panic = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            give_back();
            report_panic(info);
        }));
        let terminal = Terminal::new(CrosstermBackend::new(io::stdout()))?;
        let screen = Self(ManuallyDrop::new(terminal));
        take_over()?;
        Ok(screen)
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.0.draw(render).map(drop)
    }

    /// Makes the next `draw` write every cell.
    pub fn repaint(&mut self) -> io::Result<()> {
        // `Terminal::clear` would ask where the cursor is, and our input thread takes the answer.
        let area = self.0.size()?.into();
        self.0.resize(area)
    }

    /// Does what Ctrl-Z does outside raw mode: stops the whole job until it is continued.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        process::kill_current_process_group(Signal::TSTP)?;
        take_over()?;
        self.repaint()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn take_over() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen)
}

/// Each step is tried whatever became of the other.
fn give_back() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
