//! A profile as a flame graph.

use sillage_model::words::{count, duration};
use sillage_profile::{Amount, Kind, Profile};

use crate::svg::{MARGIN, Svg, escape, put, theme};

const TOP: u32 = 84;
const ROW: u32 = 17;
/// Of the monospaced font, in pixels.
const CHARACTER: f64 = 6.7;
const LEAST_PIXELS: f64 = 0.2;
const MOST_DEPTH: usize = 1024;

fn describe(profile: &Profile<'_>, amount: Amount) -> String {
    let Amount { weight, samples } = amount;
    match (samples, profile.is_time) {
        (0, true) => return duration(weight),
        (0, false) => return weight.to_string(),
        _ => {}
    }
    let samples = count(samples, "sample");
    match profile.is_time {
        true => format!(
            "{}.{:03} ms in {samples}",
            weight / 1_000_000,
            weight / 1000 % 1000
        ),
        false => format!("a count of {weight} in {samples}"),
    }
}

/// `remark` says what was left out or lost.
pub fn flame_graph(
    profile: &Profile<'_>,
    title: &str,
    remark: &str,
    width: u32,
    is_dark: bool,
) -> String {
    let [ground, ink, faint, _] = theme(is_dark);
    let room = f64::from(width - 2 * MARGIN);
    let cells = profile.flame(LEAST_PIXELS / room, MOST_DEPTH);
    let rows = cells
        .iter()
        .map(|cell| cell.depth as u32 + 1)
        .max()
        .unwrap_or(0);
    let bottom = TOP + rows * ROW;
    let (height, title) = (bottom + MARGIN, escape(title, 100));
    let mut svg = Svg {
        text: String::new(),
        is_dark,
    };
    put!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="11" fill="{ink}">"#
    );
    put!(svg, "<title>{title}</title>");
    put!(
        svg,
        r#"<style>g text{{font-family:Menlo,Consolas,monospace}}g:hover rect{{stroke:{ink}}}</style><rect width="{width}" height="{height}" fill="{ground}"/>"#
    );
    put!(
        svg,
        r#"<text x="{MARGIN}" y="22" font-size="15" font-weight="bold">{title}</text>"#
    );
    let lines = [
        format!("{}: {}{remark}", profile.event, describe(profile, profile.total)),
        "Each box stands on its caller, and is as wide as its share. Left to right is by name, not by time.".into(),
    ];
    for (line, y) in lines.iter().zip([38, 53]) {
        put!(
            svg,
            r#"<text x="{MARGIN}" y="{y}" fill="{faint}">{}</text>"#,
            escape(line, 200)
        );
    }
    for (kind, place) in Kind::ALL.into_iter().zip(0..) {
        let (x, color) = (
            MARGIN + place * 144.min((width - MARGIN) / 5),
            kind.colors()[usize::from(is_dark)],
        );
        put!(
            svg,
            r#"<rect x="{x}" y="62" width="10" height="10" fill="{color}"/><text x="{}" y="71" font-size="10">{}</text>"#,
            x + 13,
            kind.name()
        );
    }
    for cell in cells {
        let x = f64::from(MARGIN) + room * cell.before.share_of(profile.total);
        let share = cell.amount.share_of(profile.total);
        let (y, across) = (bottom - (cell.depth as u32 + 1) * ROW, room * share);
        let binary = cell
            .binary
            .map(|it| format!(" in {it}"))
            .unwrap_or_default();
        let tip = format!("{}{binary}", cell.label);
        let text = match ((across - 5.0) / CHARACTER) as usize {
            ..3 => String::new(),
            fit => format!(
                r#"<text x="{:.1}" y="{}">{}</text>"#,
                x + 3.0,
                y + 12,
                escape(&cell.label, fit)
            ),
        };
        put!(
            svg,
            r#"<g><title>{}: {:.2}%, {}</title><rect x="{x:.1}" y="{y}" width="{:.1}" height="{}" fill="{}"/>{text}</g>"#,
            escape(&tip, 500),
            100.0 * share,
            describe(profile, cell.amount),
            if across > 3.0 { across - 1.0 } else { across },
            ROW - 1,
            cell.kind.colors()[usize::from(is_dark)]
        );
    }
    svg.text + "</svg>\n"
}
