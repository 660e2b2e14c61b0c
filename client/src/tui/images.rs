//! Images that only this machine has: one in the clipboard, or one that is dropped on a `--host` client.
//! Each is staged with `/image`, and a message waits until they have arrived.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use snaga_shared::{Failure, FileKind, Request, RequestId, Submit};

use super::answering::is_message;
use super::app::App;
use super::image_transfers::{Transfer, WaitingMessage};
use super::input::clipboard::ClipboardImage;
use super::overlay::escaped;
use super::view::ViewRequest;
use crate::link::{Route, fresh_key};

/// A pasted listing may name any number.
const MOST_DROPPED: usize = 20;
const LONGEST_PATH: usize = 4096;

impl App {
    pub fn attach_pasted(&mut self, image: ClipboardImage) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        self.stage_image(&image.path(), Transfer { session, pasted: Some(image) })
    }

    fn stage_image(&mut self, path: &Path, transfer: Transfer) -> Result<()> {
        let text = format!("/image {}", escaped(&path.to_string_lossy()));
        let submit = Submit { session: transfer.session, text, key: fresh_key(), ..Submit::default() };
        self.images.under_way.insert(self.link.ask(Request::Send(submit))?, transfer);
        Ok(())
    }

    /// Sends what the user has typed, after the images that go with it.
    pub fn send_after_images(&mut self, mut submit: Submit) -> Result<()> {
        let typed = submit.text.clone();
        let session = submit.session;
        if matches!(self.link.route, Route::Ssh(_)) && is_message(&typed) {
            let dropped = dropped_images(&typed);
            for (_, path) in &dropped {
                self.stage_image(path, Transfer { session, pasted: None })?;
            }
            // On the broker's machine the path would lead nowhere, or to another file.
            for (place, path) in dropped.into_iter().rev() {
                let name = path.file_name().unwrap_or_default().display();
                submit.text.replace_range(place, &format!("[{name}]"));
            }
        }
        if self.images.holds_up(session) {
            self.images.waiting.push(WaitingMessage { submit, typed });
            return Ok(());
        }
        self.ask(Request::Send(submit), ViewRequest::Typed(typed))
    }

    pub fn on_image_reply(&mut self, request: RequestId, failure: Option<Failure>) -> Result<()> {
        let Some(Transfer { session, pasted }) = self.images.under_way.remove(&request) else {
            return Ok(());
        };
        let has_failed = failure.is_some();
        match failure {
            Some(failure) => self.complain(format!("The image is not attached: {failure}")),
            None => self.remark = None,
        }
        let is_last = !self.images.holds_up(session);
        let view = if self.view.session == Some(session) { Some(&mut self.view) } else { None };
        let Some(view) = view.or(self.parked.get_mut(&session)) else { return Ok(()) };
        for mut message in std::mem::take(&mut self.images.waiting) {
            let is_concerned = message.submit.session == session;
            if is_concerned && has_failed && pasted.is_some() {
                view.input.give_back(&message.typed);
                continue;
            }
            // A path may only have been talked about, so its message goes all the same.
            if is_concerned && has_failed {
                message.submit.text.clone_from(&message.typed);
            }
            if is_concerned && is_last {
                let id = self.link.ask(Request::Send(message.submit))?;
                view.requests.insert(id, ViewRequest::Typed(message.typed));
            } else {
                self.images.waiting.push(message);
            }
        }
        Ok(())
    }
}

/// Finds the absolute paths of this machine's images, written as a terminal writes a file that is dropped on it.
fn dropped_images(text: &str) -> Vec<(Range<usize>, PathBuf)> {
    let mut found: Vec<(Range<usize>, PathBuf)> = Vec::new();
    for (start, _) in text.match_indices(['/', '\'', '"']) {
        let begins_a_word = text[..start].chars().next_back().is_none_or(char::is_whitespace);
        if !begins_a_word || found.last().is_some_and(|(place, _)| start < place.end) {
            continue;
        }
        let rest = &text[start..text.floor_char_boundary(start + LONGEST_PATH)];
        let mut words = shlex::Shlex::new(rest);
        let Some(path) = words.next().map(PathBuf::from) else { continue };
        if path.is_absolute() && FileKind::Image.covers(&path) && path.is_file() {
            let is_whole =
                |end: &usize| shlex::split(&rest[..*end]).is_some_and(|it| it == [path.to_string_lossy()]);
            let end = rest.match_indices(char::is_whitespace).map(|(end, _)| end).find(is_whole);
            found.push((start..start + end.unwrap_or(rest.len()), path));
        }
        if found.len() == MOST_DROPPED {
            break;
        }
    }
    found
}
