//! Screens as an SVG that shows one after the other. CSS animates it, since a README may run no script.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const CELL_WIDTH: u16 = 9;
const CELL_HEIGHT: u16 = 19;
const MARGIN: u16 = 12;
const CAPTION_HEIGHT: u16 = 34;

/// These are the dark theme's, so that the shell looks like the terminal UI.
const PAGE: &str = "#15181e";
const TEXT: &str = "#d8dce4";

pub struct Film {
    /// This temporary folder is shown as `~`.
    home: String,
    /// Each row is drawn once, however many frames have it.
    rows: Vec<String>,
    frames: Vec<Frame>,
    /// This frame is for a viewer that animates nothing.
    still: usize,
}

struct Frame {
    drawing: String,
    seconds: f32,
}

impl Film {
    pub fn new(home: String) -> Self {
        Self { home, rows: Vec::new(), frames: Vec::new(), still: 0 }
    }

    pub fn add(&mut self, screen: &Screen, seconds: f32, caption: &str) {
        let mut drawing =
            format!("<text y='-14' fill='#6cb6ff' font-weight='bold'>{}</text>", escaped(caption));
        for row in 0..screen.size().0.get() {
            let drawn = draw_row(screen, row, &self.home);
            if drawn.is_empty() {
                continue;
            }
            let id = self.rows.iter().position(|known| *known == drawn).unwrap_or_else(|| {
                self.rows.push(drawn);
                self.rows.len() - 1
            });
            write!(drawing, "<use href='#r{id}' y='{}'/>", row * CELL_HEIGHT).unwrap();
        }
        if !screen.hide_cursor() {
            let (row, column) = screen.cursor_position();
            let x = column * CELL_WIDTH;
            let y = row * CELL_HEIGHT;
            write!(drawing, "<rect x='{x}' y='{y}' width='2' height='{CELL_HEIGHT}'/>").unwrap();
        }
        self.frames.push(Frame { drawing, seconds });
    }

    pub fn make_last_the_still(&mut self) {
        self.still = self.frames.len() - 1;
    }

    pub fn svg(&self, columns: u16, rows: u16) -> String {
        let width = columns * CELL_WIDTH + 2 * MARGIN;
        let height = rows * CELL_HEIGHT + CAPTION_HEIGHT + 2 * MARGIN;
        let length: f32 = self.frames.iter().map(|frame| frame.seconds).sum();
        let mut styles = String::new();
        let mut frames = String::new();
        let mut elapsed = 0.0;
        for (index, Frame { drawing, seconds }) in self.frames.iter().enumerate() {
            let [from, to] = [elapsed, elapsed + seconds].map(|moment| 100.0 * moment / length);
            elapsed += seconds;
            writeln!(
                styles,
                "@keyframes f{index}{{0%{{opacity:0}}{from:.2}%{{opacity:1}}{to:.2}%,100%{{opacity:0}}}}"
            )
            .unwrap();
            let opacity = u8::from(index == self.still);
            let animation = format!("animation:f{index} {length:.1}s step-end infinite");
            writeln!(frames, "<g opacity='{opacity}' style='{animation}'>{drawing}</g>").unwrap();
        }
        let rows: String =
            self.rows.iter().enumerate().map(|(id, row)| format!("<g id='r{id}'>{row}</g>\n")).collect();
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-size='15' \
             font-family='DejaVu Sans Mono, Menlo, monospace' fill='{TEXT}' shape-rendering='crispEdges'>\n\
             <style>\n{styles}@media (prefers-reduced-motion){{g{{animation:none!important}}}}\n</style>\n\
             <defs>\n{rows}</defs>\n\
             <rect width='{width}' height='{height}' rx='8' fill='{PAGE}'/>\n\
             <g transform='translate({MARGIN} {})'>\n{frames}</g>\n</svg>",
            MARGIN + CAPTION_HEIGHT
        )
    }
}

fn draw_row(screen: &Screen, row: u16, home: &str) -> String {
    let look = |cell: &Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.italic(), cell.inverse());
    let cells: Vec<_> = (0..screen.size().1.get()).map(|column| screen.cell(row, column).unwrap()).collect();
    let mut drawn = String::new();
    let mut x = 0;
    for run in cells.chunk_by(|a, b| look(a) == look(b)) {
        let first = run[0];
        let width = run.len() as u16 * CELL_WIDTH;
        let mut colours = [colour(first.fgcolor(), TEXT), colour(first.bgcolor(), PAGE)];
        colours.rotate_left(first.inverse().into());
        let [front, back] = colours;
        if back != PAGE {
            write!(drawn, "<rect x='{x}' width='{width}' height='{CELL_HEIGHT}' fill='{back}'/>").unwrap();
        }
        let text: String =
            run.iter().map(|cell| if cell.has_contents() { cell.contents() } else { " " }).collect();
        let words = text.trim().replace(home, "~");
        if !words.is_empty() {
            let start = x + (text.len() - text.trim_start().len()) as u16 * CELL_WIDTH;
            // The length keeps the columns straight in whichever font the viewer has.
            let length = words.chars().count() as u16 * CELL_WIDTH;
            let weight = if first.bold() { " font-weight='bold'" } else { "" };
            let slant = if first.italic() { " font-style='italic'" } else { "" };
            let attributes =
                format!("x='{start}' y='14' textLength='{length}' fill='{front}'{weight}{slant}");
            write!(drawn, "<text {attributes}>{}</text>", escaped(&words)).unwrap();
        }
        x += width;
    }
    drawn
}

fn colour(colour: Color, otherwise: &str) -> String {
    const BASIC: [&str; 8] =
        ["#000", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#ddd"];
    match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Idx(index) => BASIC[usize::from(index % 8)].into(),
        Color::Default => otherwise.into(),
    }
}

/// Viewers merge ordinary spaces.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace(' ', "\u{a0}")
}
