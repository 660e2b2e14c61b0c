//! Reads the keys of normal mode as a command.

use std::iter::Peekable;
use std::str::Chars;

/// A slip of the finger must not repeat something a billion times.
const LARGEST_COUNT: usize = 9999;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Delete,
    Change,
    Yank,
}

/// What a command moves over, or acts on.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// One of `hljkwbeWBE0^$G`, or `g` for `gg`.
    Motion(char),
    /// One of `fFtT`, and the character to find.
    Find(char, char),
    Lines,
    Object {
        is_around: bool,
        of: char,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    Move(Reach),
    Operate(Operator, Reach),
    Replace(char),
    /// One of `iaIAoOpPuJ~.`
    Simple(char),
}

#[derive(Clone, Copy)]
pub struct Command {
    pub count: usize,
    pub deed: Deed,
}

pub enum NoCommand {
    Unfinished,
    Unknown,
}

pub fn parse(keys: &str) -> Result<Command, NoCommand> {
    let mut keys = keys.chars().peekable();
    let mut count = take_count(&mut keys);
    let key = take(&mut keys)?;
    let operate = |operator, motion| Deed::Operate(operator, Reach::Motion(motion));
    let deed = match key {
        'd' | 'c' | 'y' => {
            let operator = match key {
                'd' => Operator::Delete,
                'c' => Operator::Change,
                _ => Operator::Yank,
            };
            count = LARGEST_COUNT.min(count * take_count(&mut keys));
            let reach = match take(&mut keys)? {
                again if again == key => Reach::Lines,
                kind @ ('i' | 'a') => Reach::Object { is_around: kind == 'a', of: take(&mut keys)? },
                other => motion(other, &mut keys)?,
            };
            Deed::Operate(operator, reach)
        }
        'x' => operate(Operator::Delete, 'l'),
        'X' => operate(Operator::Delete, 'h'),
        'D' => operate(Operator::Delete, '$'),
        's' => operate(Operator::Change, 'l'),
        'C' => operate(Operator::Change, '$'),
        'S' => Deed::Operate(Operator::Change, Reach::Lines),
        'Y' => Deed::Operate(Operator::Yank, Reach::Lines),
        'r' => Deed::Replace(take(&mut keys)?),
        _ if "iaIAoOpPuJ~.".contains(key) => Deed::Simple(key),
        _ => Deed::Move(motion(key, &mut keys)?),
    };
    Ok(Command { count, deed })
}

fn motion(key: char, keys: &mut Peekable<Chars>) -> Result<Reach, NoCommand> {
    match key {
        'f' | 'F' | 't' | 'T' => Ok(Reach::Find(key, take(keys)?)),
        'g' if take(keys)? == 'g' => Ok(Reach::Motion('g')),
        ' ' => Ok(Reach::Motion('l')),
        _ if "hljkwbeWBE0^$G".contains(key) => Ok(Reach::Motion(key)),
        _ => Err(NoCommand::Unknown),
    }
}

fn take(keys: &mut Peekable<Chars>) -> Result<char, NoCommand> {
    keys.next().ok_or(NoCommand::Unfinished)
}

fn take_count(keys: &mut Peekable<Chars>) -> usize {
    let mut count = 0;
    // A zero that begins no count is a motion.
    while let Some(digit) = keys.next_if(|key| key.is_ascii_digit() && (count > 0 || *key != '0')) {
        count = LARGEST_COUNT.min(count * 10 + digit.to_digit(10).unwrap_or(0) as usize);
    }
    count.max(1)
}
