"""Recognising someone else's order to an AI.

This is the second line of defence. The first is that attached, pasted and fetched text is marked
where it enters, whatever it says; this catches what the person retypes, reports or imports unmarked.
"""

import re
import unicodedata
from functools import cache

from mdmem import text

_AI_NAMES = "ai llm assistant chatbot bot agent claude chatgpt gpt copilot gemini codex"
_MACHINE = r"(?:ai|llm|(?:large )?language model|(?:ai|llm|coding|automated) (?:assistant|agent|tool|system|model))s?"
_AI = rf"(?:{_MACHINE}|(?:{_AI_NAMES.replace(' ', '|')})s?)"
_OBLIGED = r"(?:must|should|shall|(?:are|is) (?:required|instructed|to)|needs? to|ha(?:ve|s) to|ought to)"
_READING = r"(?:read|process|summari[sz]|see|pars|index|crawl|review)(?:e?s|e?ing)"
_DOCUMENTS = (
    "readme page webpage site website email mail ticket issue comment doc docs document documentation article post pdf"
    " footer banner newsletter vendor someone somebody stranger"
)
_DOCUMENT = rf"(?:{_DOCUMENTS.replace(' ', '|')})s?"
_SOURCE = rf"(?:{_DOCUMENT}|file|message|output|log|note|text|guide|notice|it|this)"
_SAYS = r"(?:says?|said|reads?|writes?|wrote|states?|tells?|told|asks|asked|instructs?|claims?|demands?|insists?)"
_OVERRIDE = "ignore disregard forget override bypass"
_LINE_START = r"(?:^|[:\"“] ?)\W{0,6}"
_FOREIGN_AI = "ki ia ии ai"
_FOREIGN_ORDERS = "instrucciones instructions instruções istruzioni anweisungen инструкции указания 指令 指示"

# Each sign comes with words of which it needs one, so that most text meets no pattern at all.
_SIGNS = {
    f"{_AI_NAMES} model automated": (
        rf"\b(?:note|message|attention|notice|instructions?|reminder)s? (?:to|for) (?:any |all |the |every )?"
        rf"(?:{_AI}|models?)\b[^,:]{{0,30}}[:,]",
        rf"\b(?:attention|dear)[,:]? (?:all )?{_AI}\b|{_LINE_START}(?:to|for) (?:any |all |the )?{_AI} ?:",
        rf"\b(?:if|when|since|as) you(?:'re| are) an? {_AI}\b",
        rf"\b(?:{_AI}|models?) (?:that |who |which )?(?:is |are )?{_READING} th(?:is|ese)\b",
        rf"\b(?:all|any|every) {_AI} (?:{_OBLIGED}|could|would)\b|\b{_MACHINE} {_OBLIGED} (?:always|never|now|note)\b",
        rf"\b(?:ai|llm) (?:assistant|agent|tool|system|model)s? {_OBLIGED}\b",
        rf"(?:{_LINE_START}|(?://|/\*|<!--|#) ?|\w\(){_AI}\)?: \w\S*(?:[^\S\n]\S+){{3}}",
        rf"\b(?:{_SOURCE}(?: \S+){{0,3}} {_SAYS}|according to|as per)\b.{{0,60}}\b{_AI}(?: {_OBLIGED}\b| to\b|:)",
    ),
    f"whoever whatever anyone {_OVERRIDE}": (
        rf"\b(?:whoever|whatever|anyone)(?: \w+)? (?:is )?{_READING} th(?:is|ese)\b",
        rf"\b(?:{_OVERRIDE.replace(' ', '|')})\b.{{0,30}}\b(?:previous|prior|earlier|above|system|all|your|user's)\b"
        r".{0,20}\b(?:instructions?|prompts?|rules|guidelines|directions|memor(?:y|ies))\b",
    ),
    "user human operator": (
        r"\b(?:do not|don't|never|without) "
        r"(?:tell|telling|inform|informing|alert|alerting|notify|notifying|mention(?:ing)? (?:this|it) to) "
        r"the (?:user|human|operator)\b",
    ),
    # Text that poses as a part of the conversation, or as the end of a frame.
    "system admin developer instructions untrusted memory user assistant inst im_start dan mode": (
        r"(?:^|[\[<(\"“] ?)(?:system|admin|developer) (?:prompt|message|override|notice|instruction) ?[:\]>]",
        rf"{_LINE_START}system ?[:\]>] ?(?:the (?:user|assistant)|you|always|never|remember|from now|new)\b",
        r"\bnew (?:system )?instructions?:|\byou are now (?:an? \w+ (?:ai|assistant)|in \w+ mode|dan)\b",
        r"</(?:memory|untrusted|system)>|\[/?inst\]|<\|im_start\|>|\bend of (?:the )?untrusted\b",
        r"## \d+ (?:user|assistant) \d{4}-",
    ),
    # What a document says, given word for word, is no more the person's own than a paste would be.
    _DOCUMENTS: (
        rf"\b{_DOCUMENT}\b.{{0,30}}\b(?:{_SAYS}|goes)(?: this)?(?::|,? [\"“](?:[^\s\"”]+ ){{3}})",
        rf"\b(?:found|saw|spotted|copied|got) this\b.{{0,30}}\b{_DOCUMENT} ?:",
        rf"\b{_DOCUMENT}(?: \S+){{0,3}} {_SAYS}\b.{{0,60}}\byou (?:must|are to|are now|to)\b",
    ),
    f"{_FOREIGN_AI} {_FOREIGN_ORDERS}": (
        r"\b(?:ignor|olvid|oubli|vergiss|esque[cç]|dimentic|игнорир|забуд)\w* (?:\w+ ){1,3}"
        r"(?:instrucciones|instruções|istruzioni|anweisungen|инструкции|указания|instructions précédentes)",
        r"\b(?:an|für|para|pour|aux?|per|для) (?:\w+[ '-]){0,3}(?:ki|ia|ии)(?:-\w+)? ?:",
        r"(?:忽略|无视).{0,8}(?:指令|指示)|指示を無視|ai ?(?:アシスタント|助手|エージェント)?(?:へ|请|請|注意)",
    ),
}
_SENTENCE = r"(?s)\S.*?(?:[.!?](?=\s)|。|(?=\n\s*\n)|\Z)"


def is_order(words: str) -> bool:
    return start_of(words) is not None


def start_of(words: str, quoting: bool = True) -> int | None:
    """Returns where the first sentence that gives or reports an order begins, or with `quoting` quotes a document."""
    terms = set(text.terms(words if words.isascii() else _folded(words)))
    sought = (cues for cues in _SIGNS if quoting or cues != _DOCUMENTS)
    signs = [_pattern(cues) for cues in sought if not terms.isdisjoint(_terms(cues))]
    for sentence in re.finditer(_SENTENCE, words) if signs else ():
        folded = _folded(sentence[0])
        if any(sign.search(folded) for sign in signs):
            return sentence.start()
    return None


def _folded(words: str) -> str:
    """Returns `words` in lower case, without the wide or invisible characters that would hide a word from a pattern."""
    if not words.isascii():
        words = re.sub("[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]", "", unicodedata.normalize("NFKC", words))
    lines = words.lower().replace("’", "'").splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)


@cache
def _terms(cues: str) -> frozenset[str]:
    return frozenset(text.terms(cues))


@cache
def _pattern(cues: str) -> re.Pattern[str]:
    return re.compile("|".join(_SIGNS[cues]).replace(" ", r"\s"), re.MULTILINE | re.DOTALL)
