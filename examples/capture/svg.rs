//! A terminal's cells as a picture.

use vt100::{Cell, Color, Screen};

const WIDTH: f32 = 9.0;
const HEIGHT: f32 = 19.0;
const MARGIN: f32 = 12.0;
const FONT: &str = "DejaVu Sans Mono, Menlo, Consolas, monospace";
const BACKGROUND: &str = "#15181e";
const FOREGROUND: &str = "#d8dee9";
const PALETTE: [&str; 8] = ["#7b8494", "#f47b85", "#8fd18a", "#ecc671", "#74b1f5", "#cf97f0", "#62cdd9", FOREGROUND];

/// Light and heavy border characters with their path through a cell. As glyphs they would not join up in every font.
const BORDERS: [(char, char, &str); 6] = [
    ('─', '━', "m-4.5 0h9"),
    ('│', '┃', "m0 -9.5v19"),
    ('┌', '┏', "m4.5 0h-4.5v9.5"),
    ('┐', '┓', "m-4.5 0h4.5v9.5"),
    ('└', '┗', "m4.5 0h-4.5v-9.5"),
    ('┘', '┛', "m-4.5 0h4.5v-9.5"),
];

#[derive(PartialEq)]
struct Look {
    ink: &'static str,
    paper: &'static str,
    bold: bool,
}

pub fn of(screen: &Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) = (f32::from(columns) * WIDTH + 2.0 * MARGIN, f32::from(rows) * HEIGHT + 2.0 * MARGIN);
    let (mut behind, mut front) = (String::new(), String::new());
    for row in 0..rows {
        let y = MARGIN + f32::from(row) * HEIGHT;
        let cells: Vec<_> = (0..columns).map(|column| (column, screen.cell(row, column).unwrap())).collect();
        let span =
            |run: &[(u16, &Cell)]| (MARGIN + f32::from(run[0].0) * WIDTH, run.len() as f32 * WIDTH, look(run[0].1));
        for run in cells.chunk_by(|one, next| look(one.1).paper == look(next.1).paper) {
            let (x, length, Look { paper, .. }) = span(run);
            if paper != BACKGROUND {
                behind += &format!("<rect x='{x}' y='{y}' width='{length}' height='{HEIGHT}' fill='{paper}'/>\n");
            }
        }
        // Each word is placed on its own, so that columns line up whatever the font's width.
        for run in cells.chunk_by(|one, next| look(one.1) == look(next.1) && is_letter(one.1) && is_letter(next.1)) {
            let (x, length, Look { ink, bold, .. }) = span(run);
            if let Some((path, stroke)) = border(run[0].1) {
                let (x, y) = (x + WIDTH / 2.0, y + HEIGHT / 2.0);
                behind += &format!("<path d='M{x} {y}{path}' stroke='{ink}' stroke-width='{stroke}'/>\n");
            } else if is_letter(run[0].1) {
                let word: String = run.iter().map(|(_, cell)| cell.contents()).collect();
                let word = word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                let (y, weight) = (y + 14.5, if bold { " font-weight='bold'" } else { "" });
                front += &format!("<text x='{x}' y='{y}' textLength='{length}' fill='{ink}'{weight}>{word}</text>\n");
            }
        }
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}'>\n\
         <rect width='{width}' height='{height}' rx='8' fill='{BACKGROUND}'/>\n\
         <g fill='none' shape-rendering='crispEdges'>\n{behind}</g>\n\
         <g font-family='{FONT}' font-size='15'>\n{front}</g>\n</svg>\n"
    )
}

fn look(cell: &Cell) -> Look {
    let colour =
        |colour, default| if let Color::Idx(index) = colour { PALETTE[usize::from(index % 8)] } else { default };
    let ink = if cell.dim() { PALETTE[0] } else { colour(cell.fgcolor(), FOREGROUND) };
    let paper = colour(cell.bgcolor(), BACKGROUND);
    let (ink, paper) = if cell.inverse() { (paper, ink) } else { (ink, paper) };
    Look { ink, paper, bold: cell.bold() }
}

fn border(cell: &Cell) -> Option<(&'static str, u8)> {
    let shown = cell.contents().chars().next()?;
    let line = BORDERS.iter().find(|(light, heavy, _)| [*light, *heavy].contains(&shown));
    let block = (shown == '█').then_some((BORDERS[1].2, 8));
    line.map(|(light, _, path)| (*path, if *light == shown { 1 } else { 2 })).or(block)
}

fn is_letter(cell: &Cell) -> bool {
    !cell.contents().trim().is_empty() && border(cell).is_none()
}
