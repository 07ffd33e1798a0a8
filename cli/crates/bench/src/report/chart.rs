//! Ratios as bars: the overview of the HTML report, and the picture of `bench report --svg`.

use anyhow::{Context, Result, bail, ensure};
use zheap_output::escape::fit;

use super::content::{self, Figure};
use super::html::text;
use super::plot::{label, line, verdict_class};
use crate::metric;
use crate::result::{Comparison, Document};
use crate::stats::Ratio;

pub const STYLE: &str = include_str!("chart.css");

const ROW: f64 = 24.0;
const MARGIN: f64 = 16.0;
const PLOT_WIDTH: f64 = 380.0;
const LONGEST_LABEL: usize = 64;
/// Of a character. The viewer's font is unknown, so this is on the wide side.
const LETTER: f64 = 7.4;
/// The axis has as many of these as fit, on either side of 1. It ends at the last.
const FACTORS: [f64; 7] = [1.1, 1.25, 1.5, 2.0, 4.0, 8.0, 16.0];
const TICK_GAP: f64 = 42.0;

pub struct Bar<'a> {
    label: String,
    is_against_heap: bool,
    comparison: &'a Comparison,
    ratio: Ratio,
}

impl<'a> Bar<'a> {
    /// `None` if there is no ratio to draw.
    fn new(figure: &Figure<'a>, label: Option<String>) -> Option<Self> {
        Some(Self {
            label: fit(&label.unwrap_or_else(|| figure.label()), LONGEST_LABEL),
            is_against_heap: figure.sides.is_empty(),
            comparison: figure.comparison,
            ratio: figure.comparison.ratio?,
        })
    }

    /// Doublings from equality, with the better side positive whatever the metric.
    fn gain(&self, ratio: f64) -> f64 {
        let limit = FACTORS[FACTORS.len() - 1].log2();
        let doublings = ratio.log2().clamp(-limit, limit);
        match self.comparison.metric.higher_is_better() {
            true => doublings,
            false => -doublings,
        }
    }

    fn figure(&self) -> String {
        let title = self.comparison.metric.title();
        format!("{}× {title}", metric::ratio(self.ratio.median))
    }
}

/// A bar for each step's main figure.
pub fn headlines(document: &Document) -> Vec<Bar<'_>> {
    let mains = content::figures(document).filter(|figure| figure.comparison.is_main);
    mains.filter_map(|figure| Bar::new(&figure, None)).collect()
}

/// `wanted` is part of a figure's name, and may end with `=>LABEL`.
fn choose<'a>(documents: &'a [Document], wanted: &str) -> Result<Bar<'a>> {
    let (part, label) = match wanted.split_once("=>") {
        Some((part, label)) => (part.trim(), Some(label.trim().to_owned())),
        None => (wanted, None),
    };
    let named = documents.iter().flat_map(|document| {
        let figures = content::figures(document);
        figures.map(|figure| (format!("{}/{}", document.label, figure.name()), figure))
    });
    let (mut found, others): (Vec<_>, Vec<_>) = named.partition(|(name, _)| name.contains(part));
    // So that a scenario's name is enough for its main figure, and "WAL" is not "WAL/transaction".
    let rank = |(name, figure): &(String, Figure)| {
        let c = figure.comparison;
        (name.ends_with(part), c.is_main, c.is_shown)
    };
    let best = found.iter().map(rank).max();
    found.retain(|figure| Some(rank(figure)) == best);
    match found.as_slice() {
        [] => {
            let mains = others.iter().filter(|(_, f)| f.comparison.is_main);
            let names: Vec<&str> = mains.map(|(name, _)| name.as_str()).collect();
            bail!(
                "no figure matches --bar \"{part}\"; the main ones are {}",
                names.join("; ")
            )
        }
        [(name, figure)] => {
            Bar::new(figure, label).with_context(|| format!("{name} has no ratio to draw"))
        }
        _ => bail!(
            "{} figures match --bar \"{part}\", such as {}; {}",
            found.len(),
            found[0].0,
            found[1].0
        ),
    }
}

/// A picture that needs no other file. It has its own background, so it is legible on any page.
pub fn render(documents: &[Document], wanted: &[String]) -> Result<String> {
    let bars: Vec<Bar> = if wanted.is_empty() {
        documents.iter().flat_map(headlines).collect()
    } else {
        let chosen = wanted.iter().map(|wanted| choose(documents, wanted));
        chosen.collect::<Result<_>>()?
    };
    ensure!(!bars.is_empty(), "the results have no ratio to draw");
    let (attributes, body) = draw(&bars);
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {attributes}>\n<style>\n{STYLE}</style>\n\
         <rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"6\"/>\n{body}</svg>\n"
    ))
}

/// For a page that has `STYLE`.
pub fn inline(bars: &[Bar]) -> String {
    if bars.is_empty() {
        return String::new();
    }
    let (attributes, body) = draw(bars);
    format!("<svg {attributes}>{body}</svg>")
}

/// The attributes of the `svg` element, and its content.
fn draw(bars: &[Bar]) -> (String, String) {
    let widest = |words: fn(&Bar) -> String| {
        let lengths = bars.iter().map(|bar| words(bar).chars().count());
        lengths.max().unwrap_or(0) as f64 * LETTER
    };
    let labels_end = MARGIN + widest(|bar| bar.label.clone());
    let left = labels_end + MARGIN;
    let figures = left + PLOT_WIDTH + 1.5 * MARGIN;
    let verdicts = figures + widest(|bar| bar.figure()) + MARGIN;
    let width = verdicts + widest(|bar| content::verdict(bar.comparison).into()) + MARGIN;
    let top = MARGIN + 1.5 * ROW;
    let bottom = top + ROW * bars.len() as f64;
    let height = bottom + ROW + MARGIN / 2.0;

    // The axis always has room for the words on either side of 1.
    let ends = || (bars.iter()).flat_map(|bar| bar.ratio.spread().map(|ratio| bar.gain(ratio)));
    let (least, most) = (ends().fold(-0.2, f64::min), ends().fold(0.2, f64::max));
    let (least, most) = (least.min(-most / 4.0), most.max(-least / 4.0));
    let x = |gain: f64| left + (gain - least) / (most - least) * PLOT_WIDTH;

    let (origin, heading) = match bars.iter().all(|bar| bar.is_against_heap) {
        true => ("heap", "zheap over heap"),
        false => ("equal", "ratio"),
    };
    let mut svg = label("end", x(0.0) - 8.0, MARGIN + 10.0, "← worse");
    svg += &label("start", x(0.0) + 8.0, MARGIN + 10.0, "better →");
    svg += &label("middle", x(0.0), top - 6.0, origin);
    svg += &label("start", figures, top - 6.0, heading);
    for sign in [-1.0, 1.0] {
        let mut last = x(0.0);
        for factor in FACTORS {
            let gain = sign * factor.log2();
            if (least..=most).contains(&gain) && (x(gain) - last).abs() >= TICK_GAP {
                last = x(gain);
                svg += &line("grid", (last, top), (last, bottom));
                svg += &label("middle", last, top - 6.0, &format!("{factor}×"));
            }
        }
    }
    for (i, bar) in bars.iter().enumerate() {
        let y = top + ROW * (i as f64 + 0.5);
        let end = x(bar.gain(bar.ratio.median));
        let [low, high] = bar.ratio.spread().map(|ratio| x(bar.gain(ratio)));
        svg += &format!(
            "\n<g class=\"{}\"><rect x=\"{:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"14\"/>\
             {}{}{}{}</g>",
            verdict_class(bar.comparison),
            end.min(x(0.0)),
            y - 7.0,
            (end - x(0.0)).abs(),
            line("spread", (low, y), (high, y)),
            label("end", labels_end, y + 4.5, &bar.label),
            label("start", figures, y + 4.5, &bar.figure()),
            label("start", verdicts, y + 4.5, content::verdict(bar.comparison)),
        );
    }
    svg += &line("axis", (x(0.0), top), (x(0.0), bottom));
    let legend = "Bar: the median ratio. Line: its 95% interval, or under 6 pairs their range.";
    svg += &label("middle", width / 2.0, bottom + ROW - 4.0, legend);

    let spoken = (bars.iter()).map(|bar| format!("{}: {}", bar.label, bar.figure()));
    let attributes = format!(
        "class=\"chart\" role=\"img\" aria-label=\"{}\" width=\"{width:.0}\" \
         height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\"",
        text(&spoken.collect::<Vec<_>>().join("; "))
    );
    (attributes, svg + "\n")
}
