//! How a server's tools are listed in the system prompt.

use rmcp::model::Tool;

use crate::text;

/// All servers together get this much of the system prompt.
const OVERVIEW_BYTES: usize = 6000;

/// The instructions of all servers together get this much more, and those of one no more than half of it.
const INSTRUCTION_BYTES: usize = 4000;

/// Quotes as much of a server's instructions as fits the share of one among `server_count` servers.
pub fn quote_instructions(instructions: &str, server_count: usize) -> String {
    let instructions = instructions.trim();
    let shown = text::head(instructions, INSTRUCTION_BYTES / server_count.max(2));
    let mut quote: String = shown.lines().map(|line| format!("  > {line}\n")).collect();
    if shown.len() < instructions.len() {
        quote += "  (for the rest of its instructions, give only `server`)\n";
    }
    quote
}

/// Lists `tools` in the longest form that fits the share of one among `server_count` servers.
pub fn list_tools(tools: &[Tool], server_count: usize) -> String {
    let forms = [with_descriptions, with_signatures, with_names];
    let mut listings = forms.into_iter().map(|form| form(tools));
    let fitting = listings.find(|listing| listing.len() <= OVERVIEW_BYTES / server_count);
    fitting.unwrap_or_else(|| format!("  {} tools; search them with `query`\n", tools.len()))
}

fn with_descriptions(tools: &[Tool]) -> String {
    let line = |tool: &Tool| {
        let description = text::preview(tool.description.as_deref().unwrap_or_default(), 100);
        format!("  {}: {description}\n", signature(tool))
    };
    tools.iter().map(line).collect()
}

fn with_signatures(tools: &[Tool]) -> String {
    tools.iter().map(|tool| format!("  {}\n", signature(tool))).collect()
}

fn with_names(tools: &[Tool]) -> String {
    let names: Vec<_> = tools.iter().map(|tool| &*tool.name).collect();
    format!("  {}\n", names.join(", "))
}

fn signature(tool: &Tool) -> String {
    let required = tool.input_schema.get("required").and_then(|names| names.as_array());
    let properties = tool.input_schema.get("properties").and_then(|all| all.as_object());
    let mut parameters = Vec::new();
    for (name, schema) in properties.into_iter().flatten() {
        let is_required = required.is_some_and(|names| names.iter().any(|listed| listed == name));
        let mark = if is_required { "" } else { "?" };
        parameters.push(format!("{name}{mark}: {}", schema["type"].as_str().unwrap_or("any")));
    }
    format!("{}({})", tool.name, parameters.join(", "))
}
