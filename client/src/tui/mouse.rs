//! What the mouse does. A click counts when the button comes up, so that a drag is never one.

use anyhow::Result;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use snaga_shared::Role;

use super::app::App;
use super::canvas::Target;
use super::keys::Action;
use super::overlay::Overlay;

const WHEEL_LINES: usize = 3;

impl App {
    pub fn on_mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) -> Result<()> {
        self.pointer.at = Some(Position::new(column, row));
        match kind {
            MouseEventKind::ScrollUp => self.turn_wheel(Action::ScrollUp)?,
            MouseEventKind::ScrollDown => self.turn_wheel(Action::ScrollDown)?,
            MouseEventKind::Moved => self.hover()?,
            MouseEventKind::Down(_) => self.pointer.is_dragging = false,
            MouseEventKind::Drag(_) => {
                self.pointer.is_dragging = true;
                let hint = self.keymap.hint(Action::Mouse, "first").map(|hint| format!(", or press {hint}"));
                self.tell(format!("To select text, hold Shift{}.", hint.unwrap_or_default()));
            }
            MouseEventKind::Up(MouseButton::Left) if !self.pointer.is_dragging => self.click()?,
            _ => {}
        }
        Ok(())
    }

    fn turn_wheel(&mut self, action: Action) -> Result<()> {
        let is_list = matches!(self.overlay, Overlay::Menu(_) | Overlay::Overview(_));
        (0..if is_list { 1 } else { WHEEL_LINES }).try_for_each(|_| self.perform(action, 0).map(drop))
    }

    fn hover(&mut self) -> Result<()> {
        let is_on_gauge = matches!(self.pointer.target(), Some((_, Target::Action(Action::Usage))));
        match &self.overlay {
            Overlay::None if is_on_gauge && self.role == Role::Drive => self.open_usage(true)?,
            Overlay::Panel(panel) if panel.is_hovered && !is_on_gauge => self.overlay = Overlay::None,
            _ => {}
        }
        Ok(())
    }

    fn click(&mut self) -> Result<()> {
        let Some(((area, target), at)) = self.pointer.target().zip(self.pointer.at) else { return Ok(()) };
        self.remark = None;
        match target {
            Target::Action(action) => drop(self.perform(action, 0)?),
            Target::Session(session) => self.show(session)?,
            Target::Block(block) => match &mut self.overlay {
                Overlay::Overview(overview) => overview.preview.transcript.toggle(block),
                _ => self.view.transcript.toggle(block),
            },
            Target::Item(item) => {
                let outcome = self.overlay.on_click(item, &self.roster);
                self.settle(outcome)?;
            }
            Target::Input => self.view.input.point_at(Position::new(at.x - area.x, at.y - area.y)),
        }
        Ok(())
    }
}
