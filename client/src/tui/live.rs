//! A live terminal, in place of the session. The holder has drawn its screen; here that becomes cells
//! again, so no escape sequence of the program's reaches the user's own terminal.

use std::num::NonZeroU16;

use anyhow::Result;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use snaga_shared::{Keys, Request, RequestId, Role, Screen, Seq, Start, Subscribe};

use super::app::{App, Asked};
use super::canvas::Canvas;
use super::keys::{Action, Key, Keymap};
use super::overlay::Overlay;
use super::theme;
use crate::text;

const LARGEST_SIDE: u16 = 500;

pub struct Live {
    id: Seq,
    subscription: RequestId,
    screen: Option<vt100::Parser>,
    /// Where it was last drawn, and the size that the terminal was last given.
    area: Rect,
    size_told: (u16, u16),
}

impl App {
    pub fn show_terminal(&mut self, id: Seq) -> Result<()> {
        self.leave_terminal()?;
        let Some(session) = self.view.session else { return Ok(()) };
        let subscribe = Subscribe { terminal: Some(id), ..Subscribe::events(session, Start::Tail(0)) };
        let subscription = self.link.ask(Request::Subscribe(subscribe))?;
        self.live = Some(Live { id, subscription, screen: None, area: Rect::ZERO, size_told: (0, 0) });
        self.overlay = Overlay::None;
        Ok(())
    }

    pub fn leave_terminal(&mut self) -> Result<()> {
        let Some(Live { subscription, .. }) = self.live.take() else { return Ok(()) };
        self.link.ask(Request::Unsubscribe { subscription }).map(drop)
    }

    pub fn on_screen(
        &mut self,
        Screen { terminal, rows, columns, drawing, text, ending }: Screen,
    ) -> Result<()> {
        let Some(live) = self.live.as_mut().filter(|live| live.id == terminal) else { return Ok(()) };
        if ending.is_some() {
            let last: String = text.trim_end().lines().map(|line| format!("    {line}\n")).collect();
            self.view.transcript.add_aside(last);
            return self.leave_terminal();
        }
        let side = |cells: u16| NonZeroU16::MIN.saturating_add(cells.clamp(2, LARGEST_SIDE) - 1);
        live.screen.insert(vt100::Parser::new(side(rows), side(columns), 0)).process(drawing.as_bytes());
        Ok(())
    }

    pub fn press_in_terminal(&mut self, key: Key) -> Result<()> {
        let screen = self.live.as_ref().and_then(|live| live.screen.as_ref());
        self.type_in_terminal(key.encoded(screen.is_some_and(|it| it.screen().application_cursor())))
    }

    /// A driver's screen also gives the terminal its size.
    pub fn type_in_terminal(&mut self, text: String) -> Result<()> {
        let (Some(live), Some(session), Role::Drive) = (&mut self.live, self.view.session, self.role) else {
            return Ok(());
        };
        let size = (live.area.height, live.area.width);
        let size = (std::mem::replace(&mut live.size_told, size) != size).then_some(size);
        if text.is_empty() && size.is_none() {
            return Ok(());
        }
        let keys = Keys { session, terminal: live.id, text, size };
        self.ask(Request::Type(keys), Asked::Other)
    }
}

impl Live {
    pub fn draw_frame(&mut self, canvas: &mut Canvas, keymap: &Keymap, role: Role) {
        let title = format!("Terminal {}{}", self.id, if role == Role::Drive { "" } else { ", read-only" });
        canvas.heading(
            Span::styled(title, theme::STRONG).into(),
            &keymap.hints(&[(Action::Terminal, "leaves; it keeps running")]),
        );
        self.area = canvas.take(canvas.free_rows());
    }

    /// After the palette, since these are the program's own colours.
    pub fn draw_cells(&self, canvas: &mut Canvas, has_colour: bool) {
        let Some(screen) = self.screen.as_ref().map(vt100::Parser::screen) else { return };
        let (row, column) = screen.cursor_position();
        // On a smaller screen, the part with the cursor.
        let top = (row + 1).saturating_sub(self.area.height);
        for at in self.area.positions() {
            let Some(cell) = screen.cell(top + at.y, at.x).filter(|cell| !cell.is_wide_continuation()) else {
                continue;
            };
            let colour = |colour| match colour {
                vt100::Color::Idx(index) if has_colour => Some(Color::Indexed(index)),
                vt100::Color::Rgb(red, green, blue) if has_colour => Some(Color::Rgb(red, green, blue)),
                _ => None,
            };
            let marks = [
                (cell.bold(), Modifier::BOLD),
                (cell.dim(), Modifier::DIM),
                (cell.italic(), Modifier::ITALIC),
                (cell.underline(), Modifier::UNDERLINED),
                (cell.inverse(), Modifier::REVERSED),
            ];
            let add_modifier =
                marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)).collect();
            let style = Style {
                fg: colour(cell.fgcolor()),
                bg: colour(cell.bgcolor()),
                add_modifier,
                ..Style::new()
            };
            let symbol = if cell.has_contents() { text::clean(cell.contents()) } else { " ".into() };
            canvas.buffer.set_stringn(at.x, at.y, symbol, (self.area.right() - at.x).into(), style);
        }
        canvas.cursor = (!screen.hide_cursor()).then(|| Position::new(column, row.saturating_sub(top)));
    }
}
