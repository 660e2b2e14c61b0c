//! A live terminal, in place of the session. The holder has drawn its screen; here that becomes cells
//! again, so no escape sequence of the program's reaches the user's own terminal.

use std::num::NonZeroU16;

use anyhow::Result;
use ratatui::layout::{Position, Rect, Size};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use snaga_shared::{Keys, RequestId, Role, Screen, Seq, SessionId, Start, Subscribe, Terminal};

use super::canvas::Canvas;
use super::keys::{Action, Key, Keymap};
use super::theme;
use crate::link::{Link, Resume};
use crate::text;

const LARGEST_SIDE: u16 = 500;

pub struct LiveTerminal {
    pub subscription: RequestId,
    session: SessionId,
    id: Seq,
    emulator: Option<vt100::Parser>,
    /// Where it was last drawn.
    area: Rect,
    /// The size that the broker was last asked to give it.
    size_sent: Size,
}

impl LiveTerminal {
    pub fn open(link: &mut Link, session: SessionId, id: Seq) -> Result<Self> {
        let subscribe = Subscribe { terminal: Some(id), ..Subscribe::events(session, Start::Tail(0)) };
        let subscription = link.subscribe(subscribe, Resume::FromStart)?;
        Ok(Self { subscription, session, id, emulator: None, area: Rect::ZERO, size_sent: Size::ZERO })
    }

    pub fn set_screen(&mut self, screen: &Screen) {
        let side = |cells: u16| NonZeroU16::new(cells.clamp(2, LARGEST_SIDE)).unwrap_or(NonZeroU16::MIN);
        let mut emulator = vt100::Parser::new(side(screen.rows), side(screen.columns), 0);
        emulator.process(screen.drawing.as_bytes());
        self.emulator = Some(emulator);
    }

    /// Has its size sent again, since the broker keeps that with the subscription.
    pub fn forget_size(&mut self) {
        self.size_sent = Size::ZERO;
    }

    fn screen(&self) -> Option<&vt100::Screen> {
        self.emulator.as_ref().map(vt100::Parser::screen)
    }

    /// Returns the text that the program expects for `key`.
    pub fn encode(&self, key: Key) -> String {
        key.encoded(self.screen().is_some_and(vt100::Screen::application_cursor))
    }

    /// Returns the request that types `text` and passes on a change of size, unless there is neither.
    pub fn keys(&mut self, text: String) -> Option<Keys> {
        let is_resized = self.size_sent != self.area.as_size();
        if text.is_empty() && !is_resized {
            return None;
        }
        self.size_sent = self.area.as_size();
        let size = is_resized.then_some((self.area.height, self.area.width));
        Some(Keys { session: self.session, terminal: self.id, text, size })
    }

    /// Draws the heading, and takes the rest of the canvas for [`Self::draw_cells`].
    pub fn draw_frame(&mut self, canvas: &mut Canvas, keymap: &Keymap, role: Role, open: &[Terminal]) {
        let known = open.iter().find(|terminal| terminal.id == self.id);
        let number = known.map(|terminal| format!(" {}", terminal.known_as())).unwrap_or_default();
        let title = format!("Terminal{number}{}", if role == Role::Drive { "" } else { ", read-only" });
        let hint = keymap.hints(&[(Action::Terminal, "leaves; it keeps running")]);
        canvas.heading(Span::styled(title, theme::STRONG).into(), &hint);
        self.area = canvas.take(canvas.free_rows());
    }

    /// Draws the program's screen. This comes after the palette, since the colours are the program's own.
    pub fn draw_cells(&self, canvas: &mut Canvas, has_colour: bool) {
        let Some(screen) = self.screen() else { return };
        let (row, column) = screen.cursor_position();
        // A smaller screen shows the part with the cursor.
        let top = (row + 1).saturating_sub(self.area.height);
        for at in self.area.positions() {
            if let Some(cell) = screen.cell(top + at.y, at.x)
                && !cell.is_wide_continuation()
            {
                let symbol = if cell.has_contents() { text::clean(cell.contents()) } else { " ".into() };
                let room = (self.area.right() - at.x).into();
                canvas.buffer.set_stringn(at.x, at.y, symbol, room, style_of(cell, has_colour));
            }
        }
        canvas.cursor = (!screen.hide_cursor()).then(|| Position::new(column, row.saturating_sub(top)));
    }
}

fn style_of(cell: &vt100::Cell, has_colour: bool) -> Style {
    let colour = |colour| match colour {
        vt100::Color::Idx(index) if has_colour => Some(Color::Indexed(index)),
        vt100::Color::Rgb(red, green, blue) if has_colour => Some(Color::Rgb(red, green, blue)),
        _ => None,
    };
    let mut add_modifier = Modifier::empty();
    add_modifier.set(Modifier::BOLD, cell.bold());
    add_modifier.set(Modifier::DIM, cell.dim());
    add_modifier.set(Modifier::ITALIC, cell.italic());
    add_modifier.set(Modifier::UNDERLINED, cell.underline());
    add_modifier.set(Modifier::REVERSED, cell.inverse());
    Style { fg: colour(cell.fgcolor()), bg: colour(cell.bgcolor()), add_modifier, ..Style::new() }
}
