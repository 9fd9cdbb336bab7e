"""Model text in, events out. No I/O, and the same result however the text is cut into pieces.

docs/format.md specifies what is read. This is the theory of operation.

Stages and readers
------------------
Two stages run one after the other. sglang keeps them in separate objects, so they share nothing.

    ReasoningSplitter   at_start -> in_reasoning -> after_closer -> done, and the rest is answer
      HeldDraft           calls inside reasoning, until it is known whether they end the turn
    CallReader          after_layout -> in_prose -> in_call -> after_layout -> ...
      HeldExample         calls inside Markdown code, until it is known whether the code closes
      CallScanner         between_arguments -> in_key -> before_value -> at_value -> in_value -> ...
        ValueReader         finds a value's end, by JSON's syntax or by what `EndJudge` says
        ValueWriter         turns a value's text into JSON as it arrives
        Arguments           joins the values into one object, and types those of a union

A state is a method, and a reader's `_state` names the one that it is in.

Who owns the cursor
-------------------
Each stage has one `Cursor`, and lends it to one reader at a time, which may lend it on. Only the
innermost reader moves it. When that reader returns, the cursor is just past what it has read.

The readers' contract
---------------------
`read()` does one of two things. It returns its outcome, after which the reader is spent. Or it lets
`NeedMore` through, and is called again when more text has come. Only the cursor raises `NeedMore`,
when asked about text that has not arrived, and never after the last piece. Only a stage catches it.

A state is therefore run again from its top, and must look before it moves: it may store the plain
text that it passes, but changes nothing else until its last look ahead has been answered. This is
also why the pieces do not matter: no decision rests on where the text happens to stop for now.

Going back
----------
Most decisions need only a few characters of look-ahead. Three need the rest of the turn: whether a
doubtful marker ended a value, whether a call in reasoning is a draft, and whether a call in code is an
example. There a reader asks the cursor to `keep` the text, reads on, and may `go_back`.

Why time stays linear
---------------------
Every look ahead has a bounded reach, so little text waits between two feeds, and reading forward
visits each character a bounded number of times. Going back is paid from an allowance of a few times
the text's length. When `Cursor.may_go_back` says that it is spent, readers decide on the spot.
"""
