//! Work that outlasts a reply: the goal, the workflow and the team, and how each is described.

use serde::{Deserialize, Serialize};
use snaga_shared::{Seq, SessionId};

use crate::context::Section;
use crate::record::{Goal, RoleTerms, ToolName, Topic, Workflow, WorkflowStage};
use crate::rules::Rule;
use crate::text;

const AS_LEAD: &str = "You lead a team. Hand separate pieces of work to sub-agents with start_agent; they run side by \
    side and know only your brief, so put the user's wishes into it. To wait for them, end your reply: each report reaches you as a message.";

const WITH_ROLES: &str = "When a piece of work fits one of the listed roles, hand it to a sub-agent with start_agent. It \
    knows only your brief. To wait for it, end your reply: its report reaches you as a message.";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub goal: Option<Goal>,
    pub run: Option<WorkflowRun>,
    /// The session may start sub-agents.
    pub is_multi: bool,
    /// A person has said whether it may. Until then, that depends on whether there are roles.
    is_type_chosen: bool,
    pub agents: Vec<SubAgent>,
    /// This is set if the session is itself a sub-agent.
    pub assignment: Option<Assignment>,
    /// This is unset in a worktree that was made for another session, or by version 0.1.
    pub worktree: Option<OwnWorktree>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OwnWorktree {
    pub branch: String,
    pub base: Option<String>,
}

/// A workflow that is under way.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkflowRun {
    pub workflow: Workflow,
    /// The index of the present stage.
    pub index: usize,
    /// How often each stage has begun.
    pub attempts: Vec<u32>,
}

/// What a lead knows of one of its sub-agents.
#[derive(Clone, Serialize, Deserialize)]
pub struct SubAgent {
    pub id: SessionId,
    pub name: String,
    pub owes_report: bool,
    /// The last record of the sub-agent's log that the lead has heard of.
    pub reported_through: Seq,
}

/// Whom a sub-agent works for, and as what.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub lead: SessionId,
    pub role: String,
    pub terms: RoleTerms,
}

impl WorkflowRun {
    pub fn stage(&self) -> Option<&WorkflowStage> {
        self.workflow.stages.get(self.index)
    }
}

impl Work {
    pub fn lead(&self) -> Option<SessionId> {
        self.assignment.as_ref().map(|assignment| assignment.lead)
    }

    /// Says whether roles would give the session sub-agents, which it cannot start so far.
    pub fn is_open_to_roles(&self) -> bool {
        !self.is_multi && !self.is_type_chosen && self.assignment.is_none()
    }

    /// Says whether the session's role, if it has one, leaves it this tool.
    pub fn may_use(&self, tool: ToolName) -> bool {
        let kept = self.assignment.as_ref().and_then(|assignment| assignment.terms.tools.as_ref());
        kept.is_none_or(|kept| kept.iter().any(|name| name == tool.as_str()))
    }

    /// As [`Self::may_use`], for a tool of an MCP server.
    pub fn may_call(&self, server: &str, tool: &str) -> bool {
        let rules = self.assignment.as_ref().and_then(|assignment| assignment.terms.mcp_rules.as_ref());
        let is_about_it =
            |rule: &String| rule.parse().is_ok_and(|rule: Rule| rule.is_about_tool(server, tool));
        rules.is_none_or(|rules| rules.iter().any(is_about_it))
    }

    pub fn active_goal(&self) -> Option<&Goal> {
        self.goal.as_ref().filter(|goal| !goal.is_paused)
    }

    /// Returns why the goal waits for a person, if it does.
    pub fn needs_person(&self) -> Option<&str> {
        self.goal.as_ref()?.needs_person.as_deref()
    }

    /// Returns the sub-agents that owe a report.
    pub fn awaited(&self) -> impl Iterator<Item = &SubAgent> {
        self.agents.iter().filter(|agent| agent.owes_report)
    }

    /// Says whether the turn goes on when the model stops.
    pub fn is_under_way(&self) -> bool {
        self.active_goal().is_some() || self.run.is_some() || self.awaited().next().is_some()
    }

    /// Describes the work to the model.
    pub fn sections(&self) -> impl Iterator<Item = Section> {
        let texts = [
            (Topic::Role, self.role_for_model()),
            (Topic::Goal, self.goal_for_model()),
            (Topic::Workflow, self.stage_for_model()),
        ];
        texts.into_iter().filter_map(|(topic, text)| Some(Section { topic, text: text? }))
    }

    /// Describes the work to people, in a line for each part.
    pub fn progress(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(goal) = &self.goal {
            let mut line = format!("Goal, {}: {}", goal.standing(), text::preview(&goal.text, 40));
            if !goal.verdict.is_empty() {
                line += &format!(" · {}", goal.verdict);
            }
            lines.push(line);
        }
        if let Some(run) = &self.run
            && let Some(stage) = run.stage()
        {
            let Workflow { name, stages, .. } = &run.workflow;
            lines.push(format!(
                "Workflow {name}, stage {} of {}: {}",
                run.index + 1,
                stages.len(),
                stage.name
            ));
        }
        if self.awaited().next().is_some() {
            lines.push(format!("Sub-agents at work: {}", names(self.awaited())));
        }
        lines
    }

    fn role_for_model(&self) -> Option<String> {
        let parts = [self.team_for_model(), self.worktree_for_model()];
        parts.into_iter().flatten().reduce(|team, worktree| format!("{team}\n{worktree}"))
    }

    fn worktree_for_model(&self) -> Option<String> {
        let OwnWorktree { branch, base } = self.worktree.as_ref()?;
        let base = base.as_deref().unwrap_or("another branch");
        Some(format!(
            "You work in a git worktree of your own, on the branch {branch}. Stay on it. Your work, committed or \
             not, is landed on {base} for you later, so do not merge it there yourself."
        ))
    }

    fn team_for_model(&self) -> Option<String> {
        let as_lead = if self.is_type_chosen { AS_LEAD } else { WITH_ROLES };
        match &self.assignment {
            Some(Assignment { role, terms, .. }) => {
                let told = format!(
                    "You are a sub-agent with the role: {role}. Your last reply is your report to the lead, who sees nothing else.\n{}",
                    terms.prompt
                );
                Some(told.trim_end().to_owned())
            }
            None if self.agents.is_empty() => self.is_multi.then(|| as_lead.to_owned()),
            None => Some(format!("{as_lead}\nYour sub-agents: {}", names(self.agents.iter()))),
        }
    }

    fn goal_for_model(&self) -> Option<String> {
        let goal = self.active_goal()?;
        let mut text = format!("Your goal, until a review finds it met: {}", goal.text);
        if let Some(check) = &goal.check {
            text += &format!("\nThis command must succeed: {check}");
        }
        Some(text)
    }

    fn stage_for_model(&self) -> Option<String> {
        let run = self.run.as_ref()?;
        let Workflow { name, task, stages } = &run.workflow;
        let stage = run.stage()?;
        let names = stages.iter().map(|stage| &*stage.name).collect::<Vec<_>>().join(", ");
        Some(format!(
            "You follow the workflow {name} ({names}) for this task: {task}\nThe stage is now {}. Do only this, then stop:\n{}",
            stage.name,
            stage.instructions.trim()
        ))
    }

    pub(super) fn set_type(&mut self, multi: bool, for_roles: bool) {
        self.is_multi = multi;
        self.is_type_chosen |= !for_roles;
    }

    pub(super) fn begin_workflow(&mut self, workflow: &Workflow) {
        let attempts = vec![0; workflow.stages.len()];
        self.run = Some(WorkflowRun { workflow: workflow.clone(), index: 0, attempts });
    }

    pub(super) fn begin_stage(&mut self, index: usize) {
        if let Some(run) = &mut self.run
            && let Some(attempts) = run.attempts.get_mut(index)
        {
            *attempts += 1;
            run.index = index;
        }
    }

    pub(super) fn delegate(&mut self, id: SessionId, name: &str) {
        match self.agents.iter_mut().find(|agent| agent.id == id) {
            Some(agent) => agent.owes_report = true,
            None => self.agents.push(SubAgent {
                id,
                name: name.to_owned(),
                owes_report: true,
                reported_through: Seq(0),
            }),
        }
    }

    pub(super) fn take_report(&mut self, id: SessionId, through: Seq) {
        if let Some(agent) = self.agents.iter_mut().find(|agent| agent.id == id) {
            agent.owes_report = false;
            agent.reported_through = through;
        }
    }

    /// Notes that a person has spoken, so that the goal no longer waits for one.
    pub(super) fn hear_from_person(&mut self) {
        if let Some(goal) = &mut self.goal {
            goal.needs_person = None;
        }
    }

    /// A fork or an import has no team, and runs no check before a person says so.
    pub(super) fn start_anew(&mut self) {
        self.assignment = None;
        self.agents.clear();
        self.run = None;
        if let Some(goal) = &mut self.goal {
            goal.is_paused = true;
            goal.needs_person = None;
        }
    }
}

fn names<'a>(agents: impl Iterator<Item = &'a SubAgent>) -> String {
    agents.map(|agent| &*agent.name).collect::<Vec<_>>().join(", ")
}
