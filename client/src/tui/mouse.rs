//! What the mouse does. A click counts when the button comes up, so that a drag is never one.

use anyhow::Result;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use snaga_shared::Role;

use super::app::App;
use super::canvas::{ClickTarget, Clickable};
use super::keys::{Action, KeyUse};
use super::overlay::Overlay;

const WHEEL_LINES: usize = 3;

impl App {
    pub fn on_mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) -> Result<()> {
        let at = Position::new(column, row);
        self.pointer.at = Some(at);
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
            MouseEventKind::Up(MouseButton::Left) if !self.pointer.is_dragging => self.click(at)?,
            _ => {}
        }
        Ok(())
    }

    fn turn_wheel(&mut self, action: Action) -> Result<()> {
        let is_list = matches!(self.overlay, Overlay::Menu(_) | Overlay::Overview(_));
        let steps = if is_list { 1 } else { WHEEL_LINES };
        for _ in 0..steps {
            if !self.shows_sheet() || self.on_sheet_actions(&[action])? == KeyUse::Passed {
                self.perform(action, 0)?;
            }
        }
        Ok(())
    }

    fn hover(&mut self) -> Result<()> {
        let target = self.pointer.clickable().map(|clickable| clickable.target);
        let is_on_gauge = target == Some(ClickTarget::Action(Action::Usage));
        match &self.overlay {
            Overlay::None if is_on_gauge && self.role == Role::Drive => self.open_usage(true)?,
            Overlay::Panel(panel) if panel.is_hovered && !is_on_gauge => self.overlay = Overlay::None,
            _ => {}
        }
        Ok(())
    }

    fn click(&mut self, at: Position) -> Result<()> {
        let Some(Clickable { area, target }) = self.pointer.clickable() else { return Ok(()) };
        self.remark = None;
        match target {
            ClickTarget::Action(action) => {
                self.perform(action, 0)?;
            }
            ClickTarget::Session(session) => self.show(session)?,
            ClickTarget::Block(block) => match self.overlay.preview() {
                Some(preview) => preview.transcript.toggle(block),
                None => self.view.transcript.toggle(block),
            },
            ClickTarget::Item(item) => {
                let reaction = self.overlay.on_click(item, &self.sessions);
                self.react(reaction)?;
            }
            ClickTarget::Option(option) => self.answer_question(option)?,
            ClickTarget::OnSheet(number) => self.on_sheet_click(number)?,
            ClickTarget::Input => self.view.input.point_at(Position::new(at.x - area.x, at.y - area.y)),
        }
        Ok(())
    }
}
