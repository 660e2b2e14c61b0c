//! Lays the screen out, from the bottom up. The transcript gets what is left.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use snaga_shared::Role;

use super::app::App;
use super::canvas::{Canvas, ClickTarget};
use super::chrome::status::StatusLine;
use super::chrome::{bar, gauge, git, notices, ongoing, plan, status};
use super::input::DrawnInput;
use super::keys::Action;
use super::overlay::Overlay;
use super::theme;
use super::view::Sheet;

const PROMPT_WIDTH: u16 = 2;
const MENU: &str = " + menu ";
const COLUMNS_FOR_MENU: usize = 60;
const COLUMNS_FOR_KEY_HINT: usize = 70;

/// On a lower screen there is no rule under the input, and all that goes on shares one row.
const ROWS_FOR_FRAME: u16 = 30;

/// On a lower one still, the session bar gives way to the transcript too.
const ROWS_FOR_BAR: usize = 8;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let mut canvas = Canvas::new(frame.buffer_mut(), std::mem::take(&mut app.pointer));
    let mut area_with_paths = Rect::ZERO;
    if let Overlay::Overview(overview) = &mut app.overlay {
        let remark = notices::remark(app.remark.as_ref(), canvas.width());
        overview.draw(&mut canvas, &app.sessions, &app.keymap, &mut app.highlighter, remark);
    } else if let Some(live) = &mut app.live {
        canvas.stack(notices::remark(app.remark.as_ref(), canvas.width()));
        let open = app.view.info.as_ref().map(|session| &session.terminals[..]).unwrap_or_default();
        live.draw_frame(&mut canvas, &app.keymap, app.role, open);
    } else {
        area_with_paths = draw_session(&mut canvas, app);
    }
    app.palette.paint(canvas.buffer);
    if let Some(live) = &app.live {
        live.draw_cells(&mut canvas, app.palette.has_colour);
    }
    if let Some(session) = &app.view.info {
        app.links.add(canvas.buffer, area_with_paths, session);
    }
    app.pointer = canvas.pointer;
    if let Some(cursor) = canvas.cursor {
        frame.set_cursor_position(cursor);
    }
}

/// Returns the area that the transcript or the review takes.
fn draw_session(canvas: &mut Canvas, app: &mut App) -> Rect {
    let is_roomy = canvas.buffer.area.height >= ROWS_FOR_FRAME;
    let most_input_rows = (canvas.free_rows() / 2).max(1);
    if canvas.free_rows() >= ROWS_FOR_BAR {
        bar::draw(canvas, &app.sessions, app.view.session);
    }
    // On the smallest screens the input matters more than the status.
    if canvas.free_rows() > 1 {
        draw_status(canvas, app);
    }
    if app.shows_sheet()
        && let Some(Sheet::Review(review)) = &mut app.view.sheet
    {
        let mut notices = notices::under_a_sheet(app.view.info.as_ref(), &app.keymap, canvas.width());
        notices.extend(notices::remark(app.remark.as_ref().or(review.remark.as_ref()), canvas.width()));
        return review.draw(canvas, &app.keymap, &mut app.highlighter, notices);
    }
    if is_roomy {
        canvas.rule();
    }
    draw_input(canvas, app, most_input_rows);

    let rule = canvas.rule();
    match &mut app.overlay {
        Overlay::Menu(menu) => menu.draw(canvas, &app.keymap),
        Overlay::Panel(panel) => panel.draw(canvas, &app.keymap, &mut app.highlighter),
        Overlay::None if let Some(Sheet::Places(places)) = &app.view.sheet => {
            places.draw(canvas, &app.keymap)
        }
        Overlay::None | Overlay::Overview(_) => {}
    }
    canvas.stack(notices::remark(app.remark.as_ref(), canvas.width()));
    app.draw_pending(canvas);
    if app.has_plan_to_accept() {
        canvas.stack(plan::offer(&app.keymap, canvas.width()));
    }
    canvas.stack(notices::of_session(&app.view, app.role, canvas.width()));
    match &app.view.info {
        Some(session) if is_roomy => canvas.stack(ongoing::in_rows(session, canvas.width())),
        Some(session) => canvas.stack(Vec::from_iter(ongoing::in_one_row(session, canvas.width()))),
        None => {}
    }

    let area = canvas.free_area();
    app.view.transcript.draw(canvas, &app.keymap, &mut app.highlighter);
    draw_rule_labels(canvas, app, rule);
    area
}

fn draw_status(canvas: &mut Canvas, app: &App) {
    let row = canvas.take(1);
    let Some(session) = &app.view.info else { return };
    let line = if app.has_prefix {
        status::after_prefix(&app.keymap)
    } else {
        let status = StatusLine {
            session,
            role: app.role,
            is_reconnecting: app.is_reconnecting,
            is_under_a_sheet: app.shows_sheet(),
        };
        status.render(&app.keymap, canvas.width())
    };
    canvas.line(row, line);
}

/// Draws the menu's button or the way back to the end, the Git status and the gauge over the rule above the input.
fn draw_rule_labels(canvas: &mut Canvas, app: &App, rule: Rect) {
    let info = app.view.info.as_ref();
    let mut column = 1;
    let staged: u64 = info.iter().flat_map(|session| &session.staged).map(|staged| staged.tokens).sum();
    let draft = staged.saturating_add(app.view.draft_weight.tokens(&app.view.input));
    let context = info.and_then(|session| session.context);
    let gauge_columns = context.map_or(0, |context| gauge::draw(canvas, rule, context, draft));
    if !app.view.transcript.is_following() {
        let hint = app.keymap.hint(Action::Follow, "follows").map(|hint| format!("· {hint} "));
        let hint = hint.filter(|_| canvas.width() >= COLUMNS_FOR_KEY_HINT).unwrap_or_default();
        let label = Span::styled(format!(" ↓ more below {hint}"), theme::ACCENT);
        let width = label.width();
        canvas.button(rule, column, label.into(), ClickTarget::Action(Action::Follow));
        column += width + 1;
    } else if app.role == Role::Drive && canvas.width() >= COLUMNS_FOR_MENU {
        canvas.button(
            rule,
            column,
            Span::styled(MENU, theme::QUIET).into(),
            ClickTarget::Action(Action::Menu),
        );
        column += MENU.len() + 1;
    }
    if let Some(status) = info.and_then(|session| session.git.as_ref()) {
        let room = canvas.width().saturating_sub(column + gauge_columns + 2);
        canvas.label(rule, column, git::label(status, room));
    }
}

fn draw_input(canvas: &mut Canvas, app: &mut App, most_rows: usize) {
    if app.role == Role::Watch {
        let row = canvas.take(1);
        let take_over = app.may_take_over().then_some((Action::TakeOver, "takes over"));
        let hint = app
            .keymap
            .hints(&Vec::from_iter([(Action::StopWatching, "leaves")].into_iter().chain(take_over)));
        return canvas.line(row, Span::styled(format!("  watching, read-only · {hint}"), theme::QUIET));
    }
    let DrawnInput { area, cursor } = app.view.input.draw(canvas, PROMPT_WIDTH, most_rows);
    canvas.line(
        Rect { x: 0, width: area.x, ..area },
        Span::styled(app.view.input.prompt(), theme::ACCENT.bold()),
    );
    canvas.target(area, ClickTarget::Input);
    canvas.cursor = Some(cursor);
}
