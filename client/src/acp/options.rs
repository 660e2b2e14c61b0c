//! A session's commands, modes and config options, which are read from the broker's menus.

use agent_client_protocol_schema::v1::{self as acp, SessionConfigOptionCategory as Category};
use snaga_shared::MenuItem;

use super::rpc;

const MODES: [(&str, &str, &str); 3] = [
    ("execute", "Execute", "Change files and run commands"),
    ("plan", "Plan", "Look around and make a plan, and change nothing"),
    ("ask", "Ask", "Answer questions, and change nothing"),
];

const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "effort";

const MODEL_MENU: &str = "/model ";
const EFFORT_MENU: &str = "/thinking ";
const COMMAND_MENU: &str = "/";

/// The menus that have been read so far. They are asked for one after the other, since the first has the broker
/// ask the model's server what it can do, which the others depend on.
#[derive(Default)]
pub struct Menus(Vec<Vec<MenuItem>>);

impl Menus {
    const TYPED: [&str; 3] = [MODEL_MENU, EFFORT_MENU, COMMAND_MENU];

    /// Returns the text whose menu is needed next, or `None` once all are there.
    pub fn next_needed(&self) -> Option<&'static str> {
        Self::TYPED.get(self.0.len()).copied()
    }

    pub fn add(&mut self, items: Vec<MenuItem>) {
        self.0.push(items);
    }

    fn of(&self, typed: &str) -> &[MenuItem] {
        Self::TYPED.iter().zip(&self.0).find(|(text, _)| **text == typed).map_or(&[], |(_, items)| items)
    }

    /// Returns the slash commands, among which are the skills.
    pub fn commands(&self) -> Vec<acp::AvailableCommand> {
        let command = |MenuItem { text, label, help, .. }: &MenuItem| {
            let hint = label.split_once(' ').map(|(_, hint)| acp::UnstructuredCommandInput::new(hint));
            acp::AvailableCommand::new(text.trim().trim_start_matches('/'), help)
                .input(hint.map(acp::AvailableCommandInput::Unstructured))
        };
        self.of(COMMAND_MENU).iter().map(command).collect()
    }

    /// An editor that shows these hides the modes, so the mode is one of them.
    pub fn options(&self, mode: &str) -> Vec<acp::SessionConfigOption> {
        let modes =
            MODES.map(|(id, name, about)| acp::SessionConfigSelectOption::new(id, name).description(about));
        let mode = acp::SessionConfigOption::select(MODE, "Mode", mode.to_owned(), Vec::from(modes));
        let model = self.select(MODEL, "Model", MODEL_MENU).map(|option| option.category(Category::Model));
        let effort =
            self.select(EFFORT, "Effort", EFFORT_MENU).map(|option| option.category(Category::ThoughtLevel));
        [Some(mode.category(Category::Mode)), model, effort].into_iter().flatten().collect()
    }

    /// Returns `None` if the command has no value here, as for the effort of a model that cannot think.
    fn select(&self, id: &'static str, name: &str, typed: &str) -> Option<acp::SessionConfigOption> {
        let present =
            &self.of(COMMAND_MENU).iter().find(|item| item.text == typed && !item.value.is_empty())?.value;
        let mut choices: Vec<acp::SessionConfigSelectOption> = Vec::new();
        for MenuItem { label, help, .. } in self.of(typed).iter().filter(|item| item.send) {
            if choices.iter().all(|choice| choice.name != *label) {
                choices.push(
                    acp::SessionConfigSelectOption::new(label.clone(), label).description(help.clone()),
                );
            }
        }
        if choices.iter().all(|choice| choice.name != *present) {
            choices.insert(0, acp::SessionConfigSelectOption::new(present.clone(), present));
        }
        Some(acp::SessionConfigOption::select(id, name, present.clone(), choices))
    }
}

pub fn modes(present: &str) -> acp::SessionModeState {
    let available = MODES.map(|(id, name, about)| acp::SessionMode::new(id, name).description(about));
    acp::SessionModeState::new(present.to_owned(), available.into())
}

/// Returns the slash command that sets an option.
pub fn command_for(request: &acp::SetSessionConfigOptionRequest) -> Result<String, acp::Error> {
    let invalid = |cause| rpc::error(acp::ErrorCode::InvalidParams, cause);
    let typed = match &*request.config_id.0 {
        MODE => "/mode ",
        MODEL => MODEL_MENU,
        EFFORT => EFFORT_MENU,
        _ => return Err(invalid("the options are mode, model and effort")),
    };
    let value = request.value.as_value_id().filter(|value| !value.0.trim().is_empty());
    Ok(format!("{typed}{}", value.ok_or_else(|| invalid("that option takes one of its values"))?))
}
