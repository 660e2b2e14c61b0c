//! Lays the screen out, from the bottom up. The transcript gets what is left.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};
use snaga_shared::Role;

use super::app::App;
use super::overlay::Overlay;
use super::{status, theme};

const PROMPT: &str = "› ";
const PROMPT_WIDTH: u16 = 2;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let mut left = frame.area();
    let (width, half) = (usize::from(left.width), (left.height / 2).max(1));

    // On the smallest screens the input matters more than the status.
    let status_rows = u16::from(left.height > 1);
    frame.render_widget(status::line(app, width), take_bottom(&mut left, status_rows));
    if app.role != Role::Watch && app.view.info.is_some() {
        // One column is spared for the cursor at the end of a full line.
        let rows = app.view.input.rows(left.width.saturating_sub(PROMPT_WIDTH + 1)).min(half);
        draw_input(frame, app, take_bottom(&mut left, rows));
    } else if app.view.info.is_some() {
        frame.render_widget(
            Span::styled("  watching, read-only · q leaves", theme::QUIET),
            take_bottom(&mut left, 1),
        );
    }
    let label = if app.view.transcript.is_following() { "" } else { "── more below · End follows " };
    frame.render_widget(
        Line::styled(format!("{label}{}", "─".repeat(width)), theme::QUIET),
        take_bottom(&mut left, 1),
    );

    let overlay = app.overlay.lines(width, usize::from(left.height).min(14));
    for lines in [overlay, status::notices(app, width)] {
        let area = take_bottom(&mut left, lines.len().try_into().unwrap_or(u16::MAX));
        frame.render_widget(Text::from(lines), area);
    }
    frame.render_widget(Text::from(app.view.transcript.window(width, left.height.into())), left);
}

fn draw_input(frame: &mut Frame, app: &mut App, area: Rect) {
    frame.render_widget(Span::styled(PROMPT, theme::ACCENT.bold()), area);
    let text_area =
        Rect { x: area.x + PROMPT_WIDTH, width: area.width.saturating_sub(PROMPT_WIDTH + 1), ..area };
    let has_focus = !matches!(app.overlay, Overlay::Sessions { .. });
    app.view.input.draw(frame, text_area, has_focus);
}

fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}
