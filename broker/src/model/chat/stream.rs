//! Puts a reply together from the chunks of a Chat Completions stream.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use snaga_shared::{Source, Usage};

use crate::model::{Assembler, Completion, Finish, Flow, ITEM_WEIGHT, ModelError, OnDelta, parse};
use crate::record::{Part, Reply, ToolCall};

// Servers differ on which fields they leave out and which they send as null, so all are options.
#[derive(Deserialize)]
struct StreamChunk {
    choices: Option<Vec<StreamChoice>>,
    usage: Option<Value>,
    error: Option<IgnoredAny>,
    object: Option<String>,
}

#[derive(Deserialize)]
struct StreamChoice {
    delta: Option<Delta>,
    /// A server that does not stream sends this in place of `delta`.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    /// This is text by the specification, and an object from some servers.
    arguments: Option<Value>,
}

/// A reply that is being put together from chunks.
#[derive(Default)]
pub struct Stream {
    text: String,
    thinking: String,
    /// Thinking came in this field, and goes back in it.
    thinking_field: Option<&'static str>,
    details: Vec<Value>,
    calls: Vec<IndexedCall>,
    usage: Usage,
    finish: Option<Finish>,
}

/// A call, with the index by which later pieces name it.
struct IndexedCall {
    index: Option<u64>,
    call: ToolCall,
}

impl Assembler for Stream {
    fn feed(&mut self, data: &str, on_delta: OnDelta) -> Result<Flow, ModelError> {
        if data.trim() == "[DONE]" {
            return Ok(Flow::Ended);
        }
        let chunk: StreamChunk = parse(data)?;
        if chunk.error.is_some() || chunk.object.as_deref() == Some("error") {
            return Err(ModelError::from_stream(data));
        }
        if let Some(usage) = &chunk.usage {
            self.usage = read_usage(usage);
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(Flow::Grew(0)) };
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("error") => return Err(ModelError::from_stream(data)),
            Some("length") => self.finish = Some(Finish::Length),
            Some("content_filter") => self.finish = Some(Finish::Refused),
            Some(_) => self.finish = Some(Finish::Complete),
        }
        Ok(Flow::Grew(choice.delta.or(choice.message).map_or(0, |delta| self.add(delta, on_delta))))
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        let finish = self.finish.ok_or_else(ModelError::cut_short)?;
        let seal = if self.details.is_empty() {
            self.thinking_field.map(Value::from)
        } else {
            Some(self.details.into())
        };
        let thinking = seal.is_some().then_some(Part::Thinking { text: self.thinking, seal });
        let text = (!self.text.is_empty()).then_some(Part::plain(self.text));
        let parts = thinking.into_iter().chain(text).chain(self.calls.iter().map(|_| Part::Call)).collect();
        let calls = self.calls.into_iter().map(|indexed| indexed.call).collect();
        Ok(Completion { reply: Reply { parts, usage: self.usage, partial: false }, calls, finish })
    }
}

impl Stream {
    /// Adds a delta to the reply, and returns how many bytes that was.
    fn add(&mut self, delta: Delta, on_delta: OnDelta) -> usize {
        let mut added = 0;
        let fields = [("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)];
        if let Some((field, text)) = fields.into_iter().find_map(|(field, text)| Some((field, text?))) {
            self.thinking_field = Some(field);
            self.thinking += &text;
            added += text.len();
            on_delta(Source::Thinking, &text);
        }
        for text in [delta.content, delta.refusal].into_iter().flatten() {
            self.text += &text;
            added += text.len();
            on_delta(Source::Reply, &text);
        }
        for piece in delta.reasoning_details.into_iter().flatten() {
            added += self.add_detail(piece);
        }
        for piece in delta.tool_calls.into_iter().flatten() {
            added += self.add_to_call(piece, on_delta);
        }
        added
    }

    /// OpenRouter streams a readable detail in pieces, and wants it back whole.
    fn add_detail(&mut self, piece: Value) -> usize {
        let readable = piece["type"] != "reasoning.encrypted";
        let continues =
            |last: &&mut Value| readable && last["type"] == piece["type"] && last["index"] == piece["index"];
        let (Some(Value::Object(last)), Value::Object(fields)) =
            (self.details.last_mut().filter(continues), &piece)
        else {
            let size = piece.to_string().len();
            self.details.push(piece);
            return size;
        };
        let mut added = 0;
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (last.get_mut(name), value) {
                (Some(Value::String(text)), Value::String(more)) if name == "text" || name == "summary" => {
                    *text += more;
                    added += more.len();
                }
                _ => {
                    last.insert(name.clone(), value.clone());
                }
            }
        }
        added
    }

    fn add_to_call(&mut self, piece: CallDelta, on_delta: OnDelta) -> usize {
        let id = piece.id.unwrap_or_default();
        let function = piece.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        // A new id starts a new call whatever its index; so does a name that comes with neither.
        let anonymous = piece.index.is_none() && id.is_empty() && !name.is_empty();
        let continued = self.calls.iter().rposition(|IndexedCall { index, call }| {
            !anonymous && *index == piece.index && (id.is_empty() || call.id.is_empty() || call.id == id)
        });
        let at = continued.unwrap_or_else(|| {
            self.calls.push(IndexedCall { index: piece.index, call: ToolCall::default() });
            self.calls.len() - 1
        });
        let arguments = match function.arguments {
            Some(Value::String(text)) => text,
            whole => whole.map(|value| value.to_string()).unwrap_or_default(),
        };
        let call = &mut self.calls[at].call;
        let mut added = arguments.len() + continued.map_or(ITEM_WEIGHT, |_| 0);
        for (kept, first) in [(&mut call.id, id), (&mut call.name, name)] {
            if kept.is_empty() {
                added += first.len();
                *kept = first;
            }
        }
        call.arguments += &arguments;
        on_delta(Source::Calls, &arguments);
        call.seal = piece.extra_content.or(call.seal.take());
        added
    }
}

fn read_usage(usage: &Value) -> Usage {
    let count = |place: &str| usage.pointer(place).and_then(Value::as_u64);
    let input = count("/prompt_tokens").unwrap_or(0);
    let written = count("/completion_tokens").unwrap_or(0);
    // Gemini counts thinking only in the total.
    let unlisted = count("/total_tokens").unwrap_or(0).saturating_sub(input).saturating_sub(written);
    Usage {
        input,
        output: written + unlisted,
        cached: count("/prompt_tokens_details/cached_tokens")
            .or(count("/prompt_cache_hit_tokens"))
            .unwrap_or(0),
        cache_written: count("/prompt_tokens_details/cache_write_tokens").unwrap_or(0),
        reasoning: count("/completion_tokens_details/reasoning_tokens").unwrap_or(unlisted),
        cost: usage["cost"].as_f64(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn assemble(deltas: &[Value], finish_reason: Value) -> Result<Completion, ModelError> {
        let mut stream = Box::new(Stream::default());
        let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
        for chunk in chunks.chain([json!({"choices": [{"finish_reason": finish_reason}]})]) {
            stream.feed(&chunk.to_string(), &mut |_, _| {})?;
        }
        stream.finish()
    }

    fn calls(pieces: &[Value]) -> Vec<[String; 3]> {
        let deltas: Vec<_> =
            pieces.iter().map(|piece| json!({"content": null, "tool_calls": [piece]})).collect();
        let completion = assemble(&deltas, "stop".into()).unwrap();
        completion.calls.into_iter().map(|call| [call.id, call.name, call.arguments]).collect()
    }

    #[test]
    fn interleaved_calls_are_grouped_by_index() {
        let found = calls(&[
            json!({"index": 0, "id": "a", "function": {"name": "x", "arguments": "{\"p\""}}),
            json!({"index": 1, "id": "b", "function": {"name": "y"}}),
            json!({"index": 0, "function": {"name": "", "arguments": ":1}"}}),
        ]);
        assert_eq!(found, [["a", "x", "{\"p\":1}"], ["b", "y", ""]]);
    }

    #[test]
    fn whole_calls_are_told_apart_without_a_distinct_index() {
        let found = calls(&[
            json!({"index": 0, "id": "a", "function": {"name": "x", "arguments": "{}"}}),
            json!({"index": 0, "id": "b", "function": {"name": "x", "arguments": {"p": 1}}}),
            json!({"function": {"name": "y", "arguments": "{}"}}),
            json!({"function": {"name": "z", "arguments": "{}"}}),
        ]);
        assert_eq!(found, [["a", "x", "{}"], ["b", "x", "{\"p\":1}"], ["", "y", "{}"], ["", "z", "{}"]]);
    }

    #[test]
    fn a_stream_without_a_finish_reason_is_a_failure() {
        assert!(assemble(&[json!({"content": "half"})], Value::Null).is_err());
    }

    #[test]
    fn reasoning_goes_back_as_it_came() {
        let sent_back = |deltas: &[Value]| {
            let parts = assemble(deltas, "stop".into()).unwrap().reply.parts;
            super::super::assistant(&parts, &[], None)
        };
        assert_eq!(sent_back(&[json!({"reasoning_content": ""})])["reasoning_content"], "");
        let piece = |fields: Value| json!({"reasoning": "", "reasoning_details": [fields]});
        let message = sent_back(&[
            piece(json!({"type": "reasoning.text", "index": 0, "text": "a", "signature": null})),
            piece(json!({"type": "reasoning.text", "index": 0, "text": "b", "signature": "s"})),
        ]);
        let whole = json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]);
        assert_eq!(message["reasoning_details"], whole);
    }
}
