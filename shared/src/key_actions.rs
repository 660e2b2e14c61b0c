//! Everything that a key can do. Dispatch, hints and the settings all read this table.

macro_rules! actions {
    ($($action:ident $name:literal $keys:literal $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action {
            $(#[doc = $help] $action,)*
        }

        pub const ACTIONS: &[ActionSpec] = &[$(ActionSpec { action: Action::$action, name: $name, keys: $keys },)*];
    };
}

pub struct ActionSpec {
    pub action: Action,
    /// Its name in the setting `keys.NAME`.
    pub name: &'static str,
    /// Its default keys, written as a user would write it.
    pub keys: &'static str,
}

// Actions may share a key. The first one that applies at the moment takes it.
actions! {
    Send            "send"             "enter"                          "send, or choose in a list";
    Newline         "newline"          "alt-enter, ctrl-j, shift-enter" "new line";
    Complete        "complete"         "tab"                            "complete a command";
    Close           "close"            "esc"                            "close a list";
    Clear           "clear"            "ctrl-c"                         "clear the draft";
    Quit            "quit"             "ctrl-c"                         "detach, when pressed twice";
    Interrupt       "interrupt"        "esc, ctrl-c"                    "interrupt the agent";
    Up              "up"               "up, ctrl-p"                     "line above, or older message";
    Down            "down"             "down, ctrl-n"                   "line below, or newer message";
    CycleMode       "cycle_mode"       "shift-tab"                      "next mode";
    PasteImage      "paste_image"      "ctrl-v"                         "paste an image";
    Search          "search"           "ctrl-r"                         "search sent messages";
    Find            "find"             "prefix /"                       "search the whole history";
    Menu            "menu"             "prefix +"                       "open the menu, as + does on an empty input";
    TakeBack        "take_back"        "alt-up"                         "take a queued message back";
    Terminal        "terminal"         "prefix t"                       "show a live terminal, or leave it";
    Editor          "editor"           "ctrl-g, prefix e"               "edit the draft in $EDITOR";
    Usage           "usage"            "prefix g"                       "show the context and the cost";
    Fold            "fold"             "ctrl-o"                         "unfold output and thinking";
    CopyReply       "copy_reply"       "prefix y"                       "copy the last reply";
    CopyCode        "copy_code"        "prefix b"                       "copy a code block";
    Mouse           "mouse"            "prefix m"                       "let the mouse select, or click again";

    Prefix          "prefix"           "ctrl-x"                         "the prefix";
    Detach          "detach"           "prefix d"                       "detach; the agent keeps working";
    Leave           "leave"            "ctrl-d"                         "detach, on an empty input";
    StopWatching    "stop_watching"    "q, ctrl-c"                      "detach, as a watcher";
    NewSession      "new_session"      "prefix c"                       "new session in this folder";
    Sessions        "sessions"         "prefix s"                       "overview of all sessions";
    NextSession     "next_session"     "prefix n"                       "next session";
    PreviousSession "previous_session" "prefix p"                       "previous session";
    LastSession     "last_session"     "prefix l"                       "last session";
    NthSession      "nth_session"      "prefix 0, prefix 1, prefix 2, prefix 3, prefix 4, \
                                        prefix 5, prefix 6, prefix 7, prefix 8, prefix 9" "session by number";
    NextWaiting     "next_waiting"     "prefix a"                       "next session that needs you";
    AcceptPlan      "accept_plan"      "ctrl-s"                         "accept the plan, and start";
    TakeOver        "take_over"        "t"                              "drive, as a watcher";
    Help            "help"             "prefix ?"                       "list the keys";
    Suspend         "suspend"          "ctrl-z"                         "suspend to the shell";
    Redraw          "redraw"           "ctrl-l"                         "draw the screen again";

    PageUp          "page_up"          "pgup"                           "scroll a page up";
    PageDown        "page_down"        "pgdn"                           "scroll a page down";
    ScrollUp        "scroll_up"        "shift-up"                       "scroll a line up";
    ScrollDown      "scroll_down"      "shift-down"                     "scroll a line down";
    Top             "top"              "home"                           "scroll far up, on an empty input";
    Follow          "follow"           "end"                            "scroll to the end and follow it";

    Left            "left"             "left, ctrl-b"                   "back a character";
    Right           "right"            "right, ctrl-f"                  "forward a character";
    WordLeft        "word_left"        "alt-b, ctrl-left, alt-left"     "back a word";
    WordRight       "word_right"       "alt-f, ctrl-right, alt-right"   "forward a word";
    LineStart       "line_start"       "ctrl-a, home"                   "start of the line";
    LineEnd         "line_end"         "ctrl-e, end"                    "end of the line";
    Backspace       "backspace"        "backspace, ctrl-h"              "delete the character before";
    Delete          "delete"           "delete, ctrl-d"                 "delete the character after";
    CutWordLeft     "cut_word_left"    "alt-backspace"                  "cut the word before";
    CutWordRight    "cut_word_right"   "alt-d"                          "cut the word after";
    CutToSpace      "cut_to_space"     "ctrl-w"                         "cut back to white space";
    CutToStart      "cut_to_start"     "ctrl-u"                         "cut to the start of the line";
    CutToEnd        "cut_to_end"       "ctrl-k"                         "cut to the end of the line";
    Yank            "yank"             "ctrl-y"                         "insert what was cut";
    Transpose       "transpose"        "ctrl-t"                         "swap two characters";
    Undo            "undo"             "ctrl-_, prefix u"               "undo";
    Redo            "redo"             "alt-_, prefix r"                "redo";
}
