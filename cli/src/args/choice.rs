//! The words for the crates' enums, which do not know the command line themselves.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use zheap_bench::options::Profile;
use zheap_operate::advice::migrate::Method;
use zheap_operate::report::heat::Measure;
use zheap_output::Format;

pub fn format() -> impl TypedValueParser<Value = Format> {
    one_of([
        (Format::Text, "text".into()),
        (Format::Json, "json".into()),
        (Format::Csv, "csv".into()),
    ])
}

pub fn method() -> impl TypedValueParser<Value = Method> {
    one_of([Method::Zheap, Method::Heap].map(|method| (method, method.name().into())))
}

pub fn measure() -> impl TypedValueParser<Value = Measure> {
    let word = |measure, name, help| (measure, PossibleValue::new(name).help(help));
    one_of([
        word(
            Measure::Live,
            "live",
            "The share of each page that live rows take",
        ),
        word(
            Measure::Dead,
            "dead",
            "The share that deleted rows and slack take",
        ),
        word(
            Measure::Writers,
            "writers",
            "The most open transactions on one page, and overflows",
        ),
    ])
}

pub fn profile() -> impl TypedValueParser<Value = Profile> {
    let word = |profile: Profile, help| (profile, PossibleValue::new(profile.name()).help(help));
    one_of([
        word(
            Profile::Smoke,
            "Seconds a scenario: shows that it works, and measures little",
        ),
        word(Profile::Laptop, "A minute or two a scenario, on 2 cores"),
        word(
            Profile::Paper,
            "The published parameters: hours, on a large host",
        ),
    ])
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(T, PossibleValue); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.clone().map(|(_, word)| word)).try_map(move |text| {
        let chosen = choices.iter().find(|(_, word)| word.matches(&text, true));
        chosen
            .map(|(value, _)| *value)
            .ok_or("not one of the possible values")
    })
}
