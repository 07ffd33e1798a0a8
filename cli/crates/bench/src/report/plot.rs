//! Plots as inline SVG. The page's style sheet colours them, by class.

use super::html::text;
use crate::metric::Metric;
use crate::result::Comparison;
use crate::stats::Verdict;

const WIDTH: f64 = 340.0;
const HEIGHT: f64 = 190.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 12.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 22.0;

pub struct Series {
    pub class: String,
    pub has_dots: bool,
    pub points: Vec<(f64, f64)>,
}

/// Both axes start at zero. `metric` gives the unit of y, and `x_unit` follows each x.
pub fn lines(caption: &str, metric: Metric, x_unit: &str, series: &[Series]) -> String {
    let points = || series.iter().flat_map(|series| &series.points);
    let x_max = points().map(|point| point.0).fold(0.0, f64::max);
    let y_max = points().map(|point| point.1).fold(0.0, f64::max);
    if x_max <= 0.0 || y_max <= 0.0 {
        return String::new();
    }
    // Sizes are shown in powers of 1024, and should be round in those.
    let unit = match metric {
        Metric::TotalPeakBytes | Metric::WalBytes => 1024_f64.powf(y_max.log(1024.0).floor()),
        _ => 1.0,
    };
    let y_step = round_step(y_max / unit) * unit;
    let y_steps = (y_max / y_step).ceil();
    let x = |value: f64| LEFT + value / x_max * (RIGHT - LEFT);
    let y = |value: f64| BOTTOM - value / (y_steps * y_step) * (BOTTOM - TOP);

    let mut svg = String::new();
    for value in (0..=y_steps as u32).map(|i| f64::from(i) * y_step) {
        svg += &line("grid", (LEFT, y(value)), (RIGHT, y(value)));
        svg += &label("end", LEFT - 6.0, y(value) + 4.0, &metric.show(value));
    }
    let x_step = round_step(x_max).max(1.0);
    for value in (0..=(x_max / x_step + 0.01) as u32).map(|i| f64::from(i) * x_step) {
        svg += &label(
            "middle",
            x(value),
            HEIGHT - 6.0,
            &format!("{value}{x_unit}"),
        );
    }
    for Series {
        class,
        has_dots,
        points,
    } in series
    {
        let path = points
            .iter()
            .map(|p| format!("{:.1},{:.1}", x(p.0), y(p.1)));
        let path = path.collect::<Vec<_>>().join(" ");
        svg += &format!(r#"<g class="{class}"><polyline points="{path}"/>"#);
        for point in points.iter().filter(|_| *has_dots) {
            svg += &format!(
                r#"<circle cx="{:.1}" cy="{:.1}" r="2"/>"#,
                x(point.0),
                y(point.1)
            );
        }
        svg += "</g>";
    }
    let caption = text(caption);
    format!(
        r#"<figure><figcaption>{caption}</figcaption><svg role="img" aria-label="{caption}" viewBox="0 0 {WIDTH} {HEIGHT}">{svg}</svg></figure>"#
    )
}

pub fn verdict_class(comparison: &Comparison) -> &'static str {
    match comparison.decision() {
        Some(Verdict::Better) => "better",
        Some(Verdict::Worse) => "worse",
        _ => "even",
    }
}

/// 1, 2 or 5 times a power of ten, of which at most five reach `max`.
fn round_step(max: f64) -> f64 {
    let power = 10_f64.powf((max / 5.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    steps.find(|step| step * 5.0 >= max).unwrap_or(10.0 * power)
}

pub fn line(class: &str, (x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> String {
    format!(r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#)
}

pub fn label(anchor: &str, x: f64, y: f64, words: &str) -> String {
    format!(
        r#"<text text-anchor="{anchor}" x="{x:.1}" y="{y:.1}">{}</text>"#,
        text(words)
    )
}
