//! The page of `--report`: one file, whose policy lets it load nothing and run only its own script.
//!
//! The script only filters. A viewer that forbids scripts still shows everything.

mod blockers;
mod graph;
mod table;
mod timeline;

use std::hash::{BuildHasher, RandomState};

use decom_core::printable;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::diagram::Diagram;
use super::scene::{Item, Status, cost};
use super::sheet::{Clusters, Part, Sheet};
use crate::render::Tone;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// More resources than this in one graph are grouped.
const SINGLY: usize = 14;
/// With more parts than this, each is folded away.
const PARTS_OPEN: usize = 3;

pub fn page(sheet: &Sheet<'_>) -> String {
    // Its keys come from the system's randomness, so whoever wrote a tag cannot have known it.
    let nonce = format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1));
    let policy = format!(
        "default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'"
    );
    let title = format!("{}: decom {} {}", sheet.headline, sheet.command, sheet.subject);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title.trim_end())) }
                style nonce=(nonce) { (PreEscaped(STYLE)) }
            }
            body {
                // Escaped markup can still hold characters that reorder a line.
                (PreEscaped(printable(&body(sheet).into_string())))
                script nonce=(nonce) { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn body(sheet: &Sheet<'_>) -> Markup {
    let diagrams: Vec<Diagram<'_>> = sheet.parts.iter().map(|part| Diagram::new(part, SINGLY).thinned()).collect();
    html! {
        main {
            (verdict(sheet))
            (figures(sheet))
            (list("Gaps", "These could not be read, so nothing can be called clean that rests on them.", &sheet.gaps))
            @if let Some(clusters) = sheet.clusters.as_ref().filter(|it| !it.rows.is_empty()) { (overview(clusters)) }
            @for (at, (part, diagram)) in sheet.parts.iter().zip(&diagrams).enumerate() {
                @match &part.title {
                    _ if part.scene.items.is_empty() => {}
                    Some(title) => details.part open[sheet.parts.len() <= PARTS_OPEN] {
                        summary { (title) }
                        (sections(at, part, diagram))
                    },
                    None => (sections(at, part, diagram)),
                }
            }
            (list("Notes", "", &sheet.notes))
            (table::table(sheet, &diagrams))
        }
        footer { "Written by decom " (env!("CARGO_PKG_VERSION")) ". This page loads nothing from the network." }
    }
}

fn verdict(sheet: &Sheet<'_>) -> Markup {
    let tone = match sheet.tone {
        Tone::Good => "done",
        Tone::Neutral => "going",
        Tone::Doubtful => "held",
        Tone::Bad => "bad",
    };
    html! {
        header #verdict.(tone) {
            h1 { (sheet.headline) @if !sheet.subject.is_empty() { " " span { (sheet.subject) } } }
            @for line in &sheet.verdict { p { (line) } }
            dl {
                @if !sheet.command.is_empty() { div { dt { "Command" } dd { "decom " (sheet.command) } } }
                div { dt { "Exit" } dd { (sheet.exit) } }
                @for (label, value) in &sheet.facts { div { dt { (label) } dd { (value) } } }
                div { dt { "Ended" } dd { (jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S UTC").to_string()) } }
            }
        }
    }
}

fn figures(sheet: &Sheet<'_>) -> Markup {
    let items = || sheet.parts.iter().flat_map(|part| &part.scene.items);
    let priced = || sheet.parts.iter().filter(|part| part.priced).flat_map(|part| &part.scene.items);
    let mut counts = std::collections::BTreeMap::<Status, usize>::new();
    items().for_each(|item| *counts.entry(item.status).or_default() += 1);
    let roots = items().filter(|item| item.root.is_some()).count();
    let (saved, left): (Vec<&Item>, Vec<&Item>) = priced().partition(|item| item.status == Status::Deleted);
    let costs = [(cost(left), "a month while it is left"), (cost(saved), "a month saved")];
    html! {
        @if !counts.is_empty() {
            ul.figures {
                @if roots > 0 { li.bad { b { (roots) } "root blocker" @if roots > 1 { "s" } } }
                @for (status, count) in counts { li.(status.class()) { b { (count) } (status.label()) } }
                @for (cost, what) in costs {
                    @if let Some(usd) = cost.monthly_usd.filter(|&usd| usd > 0.0) {
                        li { b { (format!("${usd:.2}")) } (what) @if cost.unpriced > 0 { ", + " (cost.unpriced) " unpriced" } }
                    }
                }
                @if let Some(seconds) = sheet.seconds.filter(|_| sheet.parts.iter().any(|it| it.timeline.is_some())) {
                    li { b { (timeline::length(seconds)) } "in all" }
                }
            }
        }
    }
}

fn sections(at: usize, part: &Part<'_>, diagram: &Diagram<'_>) -> Markup {
    html! {
        (blockers::blockers(&part.blockers))
        (graph::graph(at, part, diagram))
        @if let Some(timeline) = &part.timeline { (timeline::timeline(&part.scene, timeline)) }
        @if !part.side_steps.is_empty() {
            details.more {
                summary { "Other changes, by stage (" (part.side_steps.len()) ")" }
                ul.lines { @for line in &part.side_steps { li { (line) } } }
            }
        }
    }
}

fn list(title: &str, about: &str, lines: &[String]) -> Markup {
    html! {
        @if !lines.is_empty() {
            section {
                h2 { (title) }
                @if !about.is_empty() { p.about { (about) } }
                ul.lines { @for line in lines { li { (line) } } }
            }
        }
    }
}

fn overview(clusters: &Clusters) -> Markup {
    let filled = |&at: &usize| clusters.rows.iter().any(|row| !row[at].is_empty());
    let shown: Vec<usize> = (0..clusters.columns.len()).filter(filled).collect();
    html! {
        section #clusters {
            h2 { "Clusters" }
            div.scroll {
                table {
                    thead { tr { @for &at in &shown { th { (clusters.columns[at]) } } } }
                    tbody { @for row in &clusters.rows { tr { @for &at in &shown { td.short[row[at].len() <= 24] { (row[at]) } } } } }
                }
            }
        }
    }
}
