//! Runs a program on a pseudo-terminal, and emulates the terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use super::eventually;

pub struct Pty {
    child: Child,
    master: Option<File>,
    slave: OwnedFd,
    emulator: vt100::Parser,
}

impl Pty {
    pub fn start(command: &mut Command, columns: u16, rows: u16) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = pty::openpt(flags).unwrap();
        pty::unlockpt(&master).unwrap();
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        termios::tcsetwinsize(&master, size(columns, rows)).unwrap();

        let stdio = || slave.try_clone().unwrap();
        command.stdin(stdio()).stdout(stdio()).stderr(stdio());
        let terminal = stdio();
        // SAFETY: both are plain system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                process::setsid()?;
                Ok(process::ioctl_tiocsctty(&terminal)?)
            });
        }
        Self {
            child: command.spawn().unwrap(),
            master: Some(master.into()),
            slave,
            emulator: vt100::Parser::new(nonzero(rows), nonzero(columns), 0),
        }
    }

    pub fn type_keys(&mut self, keys: &str) {
        self.master
            .as_ref()
            .unwrap()
            .write_all(keys.as_bytes())
            .unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.screen();
        self.emulator
            .screen_mut()
            .set_size(nonzero(rows), nonzero(columns));
        termios::tcsetwinsize(&self.slave, size(columns, rows)).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes the terminal, as a lost ssh connection does.
    pub fn hang_up(&mut self) {
        self.master = None;
    }

    pub fn screen(&mut self) -> &vt100::Screen {
        let mut buffer = [0; 4096];
        while let Some(Ok(count @ 1..)) = self.master.as_mut().map(|m| m.read(&mut buffer)) {
            self.emulator.process(&buffer[..count]);
        }
        self.emulator.screen()
    }

    /// The screen, a line for each row.
    pub fn text(&mut self) -> String {
        let screen = self.screen();
        screen
            .rows(0, screen.size().1.get())
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[track_caller]
    pub fn wait_until(&mut self, wanted: impl Fn(&str) -> bool) -> String {
        let mut text = String::new();
        let found = eventually(|| {
            text = self.text();
            wanted(&text)
        });
        assert!(found, "the screen stayed at:\n{text}");
        text
    }

    #[track_caller]
    pub fn wait_for(&mut self, needle: &str) -> String {
        self.wait_until(|text| text.contains(needle))
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let exited = eventually(|| {
            self.screen();
            self.child.try_wait().unwrap().is_some()
        });
        assert!(exited, "still running:\n{}", self.text());
        self.child.wait().unwrap()
    }

    pub fn echoes(&self) -> bool {
        let modes = termios::tcgetattr(&self.slave).unwrap().local_modes;
        modes.contains(LocalModes::ECHO | LocalModes::ICANON)
    }

    pub fn is_restored(&mut self) -> bool {
        let screen = self.screen();
        !screen.alternate_screen() && !screen.hide_cursor() && self.echoes()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn size(columns: u16, rows: u16) -> Winsize {
    Winsize {
        ws_row: rows,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    }
}

fn nonzero(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}
