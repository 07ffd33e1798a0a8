use super::*;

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
