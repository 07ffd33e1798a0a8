use super::*;
use crate::metric::Metric;

const HEAD: &str = "format_version = 1\ndescription = 'd'\n";
const STEP: &str = "[[case.step]]\nname = 's'\n";

fn plan(body: &str, choices: &Choices) -> Result<Vec<Variant>> {
    let scenario = Scenario {
        name: "mine".to_owned(),
        text: body.to_owned(),
        path: "mine.toml".to_owned(),
    };
    scenario.variants(choices)
}

fn smoke() -> Choices {
    Choices::of_profile(Profile::Smoke)
}

#[test]
fn every_built_in_scenario_is_whole_in_every_profile() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    let files = folder.filter(|entry| entry.as_ref().unwrap().path().is_file());
    assert_eq!(files.count(), BUILT_IN.len());
    for scenario in Scenario::built_in() {
        for profile in [Profile::Smoke, Profile::Laptop, Profile::Paper] {
            for variant in scenario.variants(&Choices::of_profile(profile)).unwrap() {
                let title = variant.identity.title();
                assert!(!variant.sides[0].checks.is_empty(), "{title}");
                assert!(variant.disk_bytes > 0, "{title}");
                assert!(variant.pairs >= 6 || profile == Profile::Smoke, "{title}");
            }
        }
    }
}

#[test]
fn the_files_of_the_make_targets_are_valid() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/bench"));
    let paths = folder.unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths
        .filter(|path| path.extension() == Some("toml".as_ref()))
        .collect();
    assert!(!files.is_empty());
    for path in files {
        let scenario = Scenario::find(path.to_str().unwrap()).unwrap();
        scenario
            .variants(&Choices::of_profile(Profile::Laptop))
            .unwrap();
    }
}

#[test]
fn the_paper_profile_has_the_published_parameters() {
    let scenario = Scenario::find("Simple-Update").unwrap();
    let variants = scenario.variants(&Choices::of_profile(Profile::Paper));
    let variants = variants.unwrap();
    let details: Vec<String> = variants.iter().map(|v| v.identity.detail()).collect();
    assert_eq!(details.len(), 4);
    assert_eq!(details[3], "scale=1000, synchronous_commit=on");
    let [heap, zheap] = &variants[3].sides;
    assert!(matches!(zheap.load.length, Length::Seconds(900)));
    assert_eq!(zheap.load.clients, 64);
    assert_eq!(zheap.server["shared_buffers"], "32GB");
    assert_eq!(zheap.settings["synchronous_commit"], "on");
    assert!(zheap.setup[0].text.contains("trans_slots = 16"));
    assert!(!heap.setup[0].text.contains("trans_slots"));
}

#[test]
fn a_mistake_gets_its_line_and_cause() {
    let sql = format!("{STEP}sql = 'x'\n");
    for (body, expected) in [
        (format!("[[case]\n{sql}"), "3: "),
        ("[params]\nn =\u{a0}1".to_owned(), "4: a no-break space"),
        (
            format!("[[case]]\ntabels = 1\n{sql}"),
            "4: unknown field `tabels`",
        ),
        (
            format!("[[case]]\n{STEP}sql = 5"),
            "6: invalid type: integer `5`, expected SQL",
        ),
        (
            format!("[[case]]\n{STEP}sql = '${{n}}'"),
            "6: there is no parameter \"n\"",
        ),
        (
            format!("[[case]]\n{STEP}"),
            "4: a step needs exactly one of",
        ),
        (
            format!("[[case]]\n{sql}action = 'crash'"),
            "4: a step needs exactly one of",
        ),
        (
            format!("[[case]]\n{sql}{sql}"),
            "7: an earlier step has this name",
        ),
        (
            format!("[[case]]\n{sql}show = ['speed']"),
            "7: unknown variant `speed`",
        ),
        (
            format!(
                "[[case]]\n{sql}targets = [{{ metric = 'seconds', at_most = 1, cpu_breaks_tie = true }}]"
            ),
            "7: cpu_breaks_tie is only for",
        ),
        (
            format!("[[case]]\n{sql}[[case]]\n{sql}"),
            "3: each case needs a name",
        ),
        (
            format!("[[case]]\n{STEP}action = 'incremental-backup'"),
            "4: an incremental-backup",
        ),
        (
            format!("[params]\npairs = 0\n[[case]]\n{sql}"),
            "4: pairs must be a whole number",
        ),
        (
            format!("[params]\nduration = 0.5\n[[case]]\n{sql}"),
            "4: duration must be whole",
        ),
        (
            format!("[params]\nn = []\n[[case]]\n{sql}"),
            "4: n has an empty list",
        ),
        (
            format!("[params]\nn = [1, 1]\n[[case]]\n{sql}"),
            "4: n lists 1 twice",
        ),
        (
            format!("[params]\nn = {{ paper = 1 }}\n[[case]]\n{sql}"),
            "4: n has no value for",
        ),
        (
            "[[case]]\n[[case.step]]\nsql = 'x'".to_owned(),
            "3: no step has a name",
        ),
    ] {
        let error = plan(&format!("{HEAD}{body}"), &smoke()).err().unwrap();
        let error = error.to_string();
        assert!(
            error.starts_with(&format!("mine.toml:{expected}")),
            "{error}"
        );
    }
    let error = plan("format_version = 2\nnew = 1", &smoke()).err().unwrap();
    assert!(error.to_string().contains(":1: the format is version 2"));
}

#[test]
fn a_file_saved_on_windows_is_the_same_work() {
    let clean = Scenario::find("rollback").unwrap().text;
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(
        digest(&plan(&clean, &smoke()).unwrap()),
        digest(&plan(&windows, &smoke()).unwrap())
    );
}

#[test]
fn the_command_line_wins_and_dollar_quotes_stay() {
    let body = format!(
        "{HEAD}[params]\nn = 1\nduration = 9\n[[case]]\n{STEP}sql = 'SELECT ${{n}}, $${{1,2}}$$'"
    );
    let mut choices = smoke();
    for (name, values) in [("n", "2, 3"), ("transactions", "4")] {
        choices.params.push(Given {
            name: name.to_owned(),
            values: values.to_owned(),
            flag: "--set".to_owned(),
        });
    }
    let variants = plan(&body, &choices).unwrap();
    assert_eq!(variants[1].identity.title(), "mine (n=3)");
    let side = &variants[1].sides[0];
    assert!(matches!(side.load.length, Length::Transactions(4)));
    assert!(matches!(&side.steps[0].work, Work::Sql(sql) if sql == &["SELECT 3, $${1,2}$$"]));
}

fn with_flags(assignments: &[(&str, &str)]) -> Choices {
    let given = |(name, values): &(&str, &str)| Given {
        name: name.to_string(),
        values: values.to_string(),
        flag: "--set".to_owned(),
    };
    Choices {
        params: assignments.iter().map(given).collect(),
        ..smoke()
    }
}

fn titles(variants: &[Variant]) -> Vec<String> {
    variants.iter().map(|v| v.identity.title()).collect()
}

#[test]
fn a_parameter_that_does_nothing_gets_its_line_and_a_suggestion() {
    let (sql, load) = (
        format!("{STEP}sql = 'x'\n"),
        format!("{STEP}pgbench = 'x'\n"),
    );
    let sides =
        "[[case.side]]\nname = 'heap'\nparams.n = 1\n[[case.side]]\nname = 'zheap'\nparams.n = 2\n";
    let idle_sweep = "the sweep of \"n\" would measure the same work each time";
    for (body, line, cause) in [
        (
            format!("[params]\nclient = 16\n[[case]]\n{load}"),
            4,
            "\"client\"; did you mean \"clients\"?",
        ),
        (
            format!("[[case]]\nparams.Duration = 9\n{load}"),
            4,
            "did you mean \"duration\"?",
        ),
        (
            format!("[params]\nclients = 16\n[[case]]\n{sql}"),
            4,
            "it is for a step with pgbench",
        ),
        (
            format!("[params]\nrows = 1\n[[case]]\n{STEP}pgbench = ':rows'"),
            4,
            "write ${rows} in",
        ),
        (
            format!("[params]\nrows = 1\n[[case]]\n{STEP}sql = '${{row}}'"),
            8,
            "did you mean \"rows\"?",
        ),
        (
            format!("[params]\nscale = 9\n[[case]]\n{load}"),
            4,
            "nothing uses the parameter",
        ),
        (
            format!("[params]\nslots = [2, 8]\n[[case]]\n{sql}"),
            4,
            "needs ${with_options}",
        ),
        (
            format!("[params]\nwith_options = 1\n[[case]]\n{sql}"),
            4,
            "is set by zheapctl",
        ),
        (
            format!("[params]\nn = [1, 2]\n[[case]]\n{sql}"),
            4,
            idle_sweep,
        ),
        (
            format!("[params]\nn = [1, 2]\n[[case]]\ndisk_bytes.n = 1\nchecks.c = '${{n}}'\n{sql}"),
            4,
            idle_sweep,
        ),
        (
            format!("[params]\nn = [3, 4]\n[[case]]\n{sides}{STEP}sql = '${{n}}'"),
            4,
            idle_sweep,
        ),
        (
            format!("[[case]]\n{sides}{sql}"),
            6,
            "nothing uses the parameter \"n\"",
        ),
        (
            format!(
                "[params]\nsynchronous_commit = ['on', 'off']\n[settings]\nsynchronous_commit = 'on'\n[[case]]\n{sql}"
            ),
            4,
            "would measure the same work",
        ),
    ] {
        let error = plan(&format!("{HEAD}{body}"), &smoke()).err().expect(&body);
        let error = error.to_string();
        assert!(error.starts_with(&format!("mine.toml:{line}: ")), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_sweep_multiplies_only_the_cases_that_use_it() {
    let body = format!(
        "{HEAD}[params]\nN = [1, 2]\n[[case]]\nname = 'a'\n{STEP}sql = '${{N}}'\n\
         [[case]]\nname = 'b'\n{STEP}sql = 'x'"
    );
    let details = |choices| {
        let variants = plan(&body, &choices).unwrap();
        variants
            .iter()
            .map(|v| v.identity.detail())
            .collect::<Vec<_>>()
    };
    assert_eq!(details(smoke()), ["a, N=1", "a, N=2", "b"]);
    assert_eq!(
        details(with_flags(&[("n", "3,4")])),
        ["a, N=3", "a, N=4", "b"]
    );
}

#[test]
fn a_setting_on_the_command_line_ends_the_sweep_that_it_hides() {
    let mut choices = Choices::of_profile(Profile::Laptop);
    choices.server = vec![("synchronous_commit".into(), "local".into())];
    let variants = Scenario::find("simple-update")
        .unwrap()
        .variants(&choices)
        .unwrap();
    assert_eq!(titles(&variants), ["simple-update"]);
    assert_eq!(variants[0].params["synchronous_commit"], "local");

    choices.server = vec![("summarize_wal".into(), "on".into())];
    let error = Scenario::find("incremental-backup")
        .unwrap()
        .variants(&choices)
        .err()
        .unwrap();
    assert!(
        error.to_string().contains("this side sets summarize_wal"),
        "{error}"
    );
}

#[test]
fn a_rate_puts_latency_first_and_logs_enough_of_it() {
    let scenario = Scenario::find("simple-update").unwrap();
    let side = |flags| {
        let choices = Choices {
            profile: Profile::Paper,
            ..with_flags(flags)
        };
        let [_, candidate] = scenario.variants(&choices).unwrap().remove(0).sides;
        candidate
    };
    let (free, paced) = (side(&[]), side(&[("rate", "100")]));
    assert_eq!(free.steps[0].show[0], Metric::Tps);
    assert_eq!(
        paced.steps[0].show[..3],
        [Metric::LatencyP50Ms, Metric::LatencyP99Ms, Metric::Tps]
    );
    assert_eq!(
        [&free, &paced].map(|side| side.steps[0].published.len()),
        [1, 0]
    );
    assert_eq!([free, paced].map(|side| side.load.sample_rate), [0.02, 1.0]);
    assert_eq!(
        side(&[("rate", "100"), ("sample_rate", "0.5")])
            .load
            .sample_rate,
        0.5
    );
}

#[test]
fn two_sides_that_do_the_same_are_refused_unless_they_are_a_control() {
    let body = |n: &str, second: &str| {
        format!(
            "{HEAD}params = {{ access_method = 'heap', n = {n} }}\n[[case]]\n\
             [[case.side]]\nname = 'a'\n[[case.side]]\nname = 'b'\n{second}\n\
             {STEP}sql = 'x ${{n}} ${{with_options}}'"
        )
    };
    // Heap has no slots.
    for second in ["", "params.n = 1", "params.slots = 8"] {
        let error = plan(&body("1", second), &smoke()).err().expect(second);
        let error = error.to_string();
        assert!(
            error.starts_with("mine.toml:5: the sides \"a\" and \"b\" would do the same work")
                && error.contains("--sides heap,heap"),
            "{error}"
        );
    }
    for (n, second, variants) in [
        ("1", "params.n = 2", 1),
        ("1", "params.access_method = 'zheap'", 1),
        ("[1, 2]", "params.n = 1", 2),
    ] {
        assert_eq!(plan(&body(n, second), &smoke()).unwrap().len(), variants);
    }
}

#[test]
fn the_scenarios_of_the_make_targets_are_accepted() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/bench");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|e| e == "toml"))
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let scenario = Scenario::find(path.to_str().unwrap()).unwrap();
        scenario
            .variants(&Choices::of_profile(Profile::Laptop))
            .unwrap();
    }
}

#[test]
fn table_options_name_only_what_differs_from_the_defaults() {
    for (params, expected) in [
        ("", "x "),
        ("fillfactor = 100", "x "),
        ("slots = 8", "x WITH (trans_slots = 8)"),
        (
            "slots = 8\nfillfactor = 70",
            "x WITH (fillfactor = 70, trans_slots = 8)",
        ),
    ] {
        let body = format!("{HEAD}[params]\n{params}\n[[case]]\n{STEP}sql = 'x ${{with_options}}'");
        let variants = plan(&body, &smoke()).unwrap();
        let zheap = &variants[0].sides[1];
        assert!(
            matches!(&zheap.steps[0].work, Work::Sql(sql) if sql == &[expected]),
            "{params}"
        );
    }
}
