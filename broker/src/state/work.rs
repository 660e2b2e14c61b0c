//! Work that outlasts a reply: the goal, the workflow and the team, and how each is described.

use serde::{Deserialize, Serialize};
use snaga_shared::{Seq, SessionId, Usage};

use crate::context::Section;
use crate::record::{Goal, Record, Topic, Workflow, WorkflowStage};
use crate::text;

const AS_LEAD: &str = "You lead a team. Hand separate pieces of work to sub-agents with start_agent; they run side by \
    side and know only your brief. To wait for them, end your reply: each report reaches you as a message.";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub goal: Option<Goal>,
    pub run: Option<WorkflowRun>,
    pub is_multi: bool,
    /// With its own role.
    pub lead: Option<(SessionId, String)>,
    pub agents: Vec<Agent>,
}

/// A workflow under way.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkflowRun {
    pub workflow: Workflow,
    pub index: usize,
    /// How often each stage has begun.
    pub attempts: Vec<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Agent {
    pub id: SessionId,
    pub name: String,
    pub owes_report: bool,
    pub reported_through: Seq,
    /// What the lead's meter has counted of it.
    pub used: Usage,
}

impl WorkflowRun {
    pub fn stage(&self) -> Option<&WorkflowStage> {
        self.workflow.stages.get(self.index)
    }
}

impl Work {
    pub(super) fn fold(&mut self, record: &Record) {
        match record {
            Record::Goal { goal, .. } => self.goal.clone_from(goal),
            Record::WorkflowBegun(workflow) => {
                self.run = Some(WorkflowRun {
                    workflow: workflow.clone(),
                    index: 0,
                    attempts: vec![0; workflow.stages.len()],
                })
            }
            Record::StageBegun { index, .. } => {
                if let Some(run) = &mut self.run
                    && let Some(attempts) = run.attempts.get_mut(*index)
                {
                    run.index = *index;
                    *attempts += 1;
                }
            }
            Record::WorkflowEnded { .. } => self.run = None,
            Record::Typed { multi } => self.is_multi = *multi,
            Record::Led { lead, role } => self.lead = Some((*lead, role.clone())),
            Record::Delegated { agent, name } => {
                match self.agents.iter_mut().find(|known| known.id == *agent) {
                    Some(known) => known.owes_report = true,
                    None => self.agents.push(Agent {
                        id: *agent,
                        name: name.clone(),
                        owes_report: true,
                        reported_through: Seq(0),
                        used: Usage::default(),
                    }),
                }
            }
            Record::Reported { agent, through, total, .. } => {
                for known in self.agents.iter_mut().filter(|known| known.id == *agent) {
                    known.owes_report = false;
                    known.reported_through = *through;
                    known.used = *total;
                }
            }
            _ => {}
        }
    }

    /// A fork or an import has no team, and runs no check before a person says so.
    pub(super) fn start_anew(&mut self) {
        (self.lead, self.agents, self.run) = Default::default();
        self.goal.iter_mut().for_each(|goal| goal.is_paused = true);
    }

    pub fn active_goal(&self) -> Option<&Goal> {
        self.goal.as_ref().filter(|goal| !goal.is_paused)
    }

    pub fn awaited(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().filter(|agent| agent.owes_report)
    }

    /// The turn goes on when the model stops.
    pub fn is_under_way(&self) -> bool {
        self.active_goal().is_some() || self.run.is_some() || self.awaited().next().is_some()
    }

    /// For the model.
    pub fn sections(&self) -> impl Iterator<Item = Section> {
        let goal = self.active_goal().map(|Goal { text, check, .. }| {
            let check = check
                .as_ref()
                .map(|check| format!("\nThis command must succeed: {check}"))
                .unwrap_or_default();
            format!("Your goal, until a review finds it met: {text}{check}")
        });
        let stage = self.run.as_ref().and_then(|run| {
            let Workflow { name, task, stages } = &run.workflow;
            let stage = run.stage()?;
            let names = stages.iter().map(|stage| &*stage.name).collect::<Vec<_>>().join(", ");
            Some(format!(
                "You follow the workflow {name} ({names}) for this task: {task}\nThe stage is now {}. Do only this, then stop:\n{}",
                stage.name, stage.instructions.trim()
            ))
        });
        let role = match &self.lead {
            Some((_, role)) => Some(format!(
                "You are a sub-agent with the role: {role}. Your last reply is your report to the lead, who sees nothing else."
            )),
            None if self.agents.is_empty() => self.is_multi.then(|| AS_LEAD.to_owned()),
            None => Some(format!("{AS_LEAD}\nYour sub-agents: {}", names(self.agents.iter()))),
        };
        let all = [(Topic::Role, role), (Topic::Goal, goal), (Topic::Workflow, stage)];
        all.into_iter().filter_map(|(topic, text)| Some(Section { topic, text: text? }))
    }

    /// For people.
    pub fn progress(&self) -> Vec<String> {
        let goal = self.goal.as_ref().map(|goal| {
            let verdict =
                if goal.verdict.is_empty() { String::new() } else { format!(" · {}", goal.verdict) };
            format!("Goal, {}: {}{verdict}", goal.standing(), text::preview(&goal.text, 40))
        });
        let stage = self.run.as_ref().and_then(|run| {
            let Workflow { name, stages, .. } = &run.workflow;
            Some(format!(
                "Workflow {name}, stage {} of {}: {}",
                run.index + 1,
                stages.len(),
                run.stage()?.name
            ))
        });
        let team = self.awaited().next().map(|_| format!("Sub-agents at work: {}", names(self.awaited())));
        [goal, stage, team].into_iter().flatten().collect()
    }
}

fn names<'a>(agents: impl Iterator<Item = &'a Agent>) -> String {
    agents.map(|agent| &*agent.name).collect::<Vec<_>>().join(", ")
}
