use std::fs::{self, File};

use crate::support::{Run, Server, closed_pipe, line_with};

#[test]
fn help_is_long_because_h_is_the_host() {
    let server = Server::without_zheap();
    for args in [
        &["--help"][..],
        &["top", "-?"],
        &["inspect", "page", "--help"],
    ] {
        assert!(server.zheapctl(args).succeeds().contains("-h, --host"));
    }
    let version = server.zheapctl(&["--version"]).succeeds();
    assert_eq!(version, format!("zheapctl {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_usage_error_is_one_line() {
    let server = Server::without_zheap();
    for (args, cause) in [
        (&["inspec"][..], "similar subcommand exists: 'inspect'"),
        (&["inspect", "page", "t"], "<BLOCK>"),
        (&["inspect", "page", "t", "-1"], "invalid value '-1'"),
        (&["inspect", "page", "t", "4294967295"], "invalid value"),
        (&["inspect", "page", "t", "x\x07"], "invalid value"),
        (&["top", "--format", "xml"], "text, json, csv"),
        (&["top", "--interval", "0"], "shortest interval"),
        (&["top", "--interval", "nan"], "expected a time"),
        (&["top", "--count", "0"], "invalid value '0'"),
        (&["top", "-w", "-W"], "cannot be used with"),
        (
            &["inspect", "page", "--file", "f", "t", "0"],
            "--file <PATH> <BLOCK>",
        ),
        (&["inspect", "row", "t", "(1)"], "such as '(7,4)'"),
        (&["undo", "discard", "--keep", "1GB"], "--force"),
        (
            &["undo", "discard", "--force", "--keep", "lots"],
            "expected a size",
        ),
        (&["tune", "--slots", "8"], "<TABLE>"),
        (&["tune", "t", "--slots", "129"], "1..=128"),
        (&["tune", "t", "--rewrite"], "--apply"),
        (&["migrate", "t", "--to", "btree"], "zheap, heap"),
        (&["changes", "--since", "yesterday"], "expected an LSN"),
        (&["doctor", "--bind", "3-1"], "such as 0-3,6"),
        (&["doctor", "--interleave", ""], "such as 0-3,6"),
        (
            &["doctor", "--bind", "0", "--interleave", "all"],
            "cannot be used with",
        ),
        (&["doctor", "--unit", "postgres*"], "one unit's name"),
    ] {
        server.zheapctl(args).fails_with(cause);
    }
}

#[test]
fn a_closed_pipe_is_quiet_but_a_full_disk_is_not() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT 1 AS id");
    for args in [
        &["top"][..],
        &["inspect", "page", "t", "0"],
        &["verify"],
        &["completions", "zsh"],
    ] {
        server.zheapctl(args).stdout(closed_pipe()).succeeds();

        let full = File::options().write(true).open("/dev/full").unwrap();
        server
            .zheapctl(args)
            .stdout(full)
            .fails_with("No space left");
    }
}

#[test]
fn man_pages_and_completions_cover_the_commands() {
    let server = Server::without_zheap();
    let folder = server.home().join("man1");
    server.zheapctl(&["man"]).arg(&folder).succeeds();
    for (page, word) in [
        ("zheapctl.1", "verify"),
        ("zheapctl-undo-discard.1", r"\-\-force"),
        ("zheapctl-inspect-page.1", r"\-\-host"),
    ] {
        line_with(&fs::read_to_string(folder.join(page)).unwrap(), word);
    }

    let script = server.zheapctl(&["completions", "bash"]).succeeds();
    let script = server.write_at_home("completions", &script);
    let complete = r#"source "$0"; COMP_WORDS=(zheapctl undo ho); COMP_CWORD=2
                      _zheapctl zheapctl ho undo; echo "${COMPREPLY[@]}""#;
    let completed = server
        .command("bash", &["-c", complete, &script])
        .succeeds();
    assert_eq!(completed, "holders\n");
}

#[test]
fn an_older_or_newer_extension_is_named() {
    let server = Server::without_zheap();
    server.sql("CREATE EXTENSION zheap VERSION '1.0'");
    let mut holders = server.zheapctl(&["undo", "holders"]);
    holders.fails_with("is older than this zheapctl understands (1.1)");
    holders.fails_with("ALTER EXTENSION zheap UPDATE");
    server.sql("ALTER EXTENSION zheap UPDATE");
    holders.succeeds();

    server.sql("UPDATE pg_extension SET extversion = '1.10' WHERE extname = 'zheap'");
    let (output, warning) = holders.exits_with(0);
    line_with(&output, "HOLDER");
    line_with(&warning, "is newer than this zheapctl understands (1.1)");
}
