"""Word lists. English gets the most help; other languages lose only their commonest function words."""

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being below between
    both but by can could did do does doing down during each few for from further had has have having he her
    here hers herself him himself his how i if in into is it its itself just me might more most much must my
    myself no nor not now of off on once only or other our ours ourselves out over own same shall she should so
    some such than that the their theirs them themselves then there these they this those through to too under
    until up us very was we were what when where which while who whom whose why will with would you your yours
    yourself cannot please
    el la los las del una que por para como le les des une du est et der das und ist ein eine het een
    и в во не на я с со а то по но из у за от о это что как мы
    في من على الى إلى عن ما هل
    """.split()  # noqa: SIM905
)

# A message made of nothing but these needs no memory.
SMALL_TALK = """
    thanks thank thx ty ok okay k yes yeah yep yup sure nope hi hello hey bye goodbye good great nice cool fine
    perfect awesome excellent right got go ahead continue sounds looks lgtm cheers morning evening night lot
    many done sorry wow haha lol hmm see later makes sense well alright understood agreed
    works worked noted choice idea welcome glad happy help absolutely certainly
    gracias merci danke grazie obrigado hola спасибо привет 谢谢 你好 ありがとう شكرا
"""

# What stemming cannot join: each group's later words become its first.
_IRREGULAR = """
    become became; begin began begun; break broke broken; bring brought; build built; buy bought; catch caught;
    choose chose chosen; come came; deal dealt; draw drew drawn; drink drank drunk; drive drove driven;
    eat ate eaten; fall fell fallen; feed fed; feel felt; fight fought; find found; fly flew flown;
    forget forgot forgotten; freeze froze frozen; get got gotten; give gave given; go went gone goes; grow grew grown;
    hang hung; hear heard; hide hid hidden; hold held; keep kept; know knew known; lead led; learn learnt;
    leave left; lend lent; lose lost; make made; mean meant; meet met; pay paid; ride rode ridden; run ran;
    say said; see saw seen; seek sought; sell sold; send sent; shoot shot; show shown; sing sang sung; sit sat;
    sleep slept; speak spoke spoken; spend spent; stand stood; steal stole stolen; swim swam swum;
    take took taken; teach taught; tell told; think thought; throw threw thrown; understand understood;
    wake woke woken; wear wore worn; win won; write wrote written; child children; person people; man men;
    woman women; foot feet; tooth teeth; mouse mice; wife wives; index indices; analysis analyses;
    decide decision decisions
"""
BASE_FORMS = {form: group.split()[0] for group in _IRREGULAR.split(";") for form in group.split()[1:]}

# Negation. The digests of cards depend on the contraction, so that must not change.
CONTRACTED_NOT = r"\w+n['’]t"
NOT = (
    rf"not|no|never|cannot|dont|cant|doesnt|isnt|{CONTRACTED_NOT}"
    r"|nunca|jamais|pas|nicht|kein\w*|niet|não|не|нет|никогда"
)
UNSPACED_NOT = "[不没]"

_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(number) for number, word in enumerate(_COUNTING.split())}
NUMBERS |= {"once": "1", "twice": "2", "fifteen": "15", "twenty": "20", "thirty": "30", "sixty": "60", "ninety": "90"}

# A plain question; and, more widely, whatever asks to be told or shown something.
QUESTION = r"\?|^(?:what|why|how|when|where|who|which) (?:d[io]|is|are|w)"
PAST_TENSE = r"\b(?:did|was|were)\b"
ASKING = (
    r"[?？؟]|\.md\b|(?:^|[.!,] )(?:wh[a-z]+|how|is|are|do|does|did|tell|explain|summari[sz]e|list|show|find|remind)\b"
)

# For the check on operations that no model has judged. They are not to grow: a model judges meaning.
AMOUNTS = NUMBERS | {"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5", "noon": "12"}
AMOUNTS |= {"forty": "40", "fifty": "50", "hundred": "100", "thousand": "1000", "dozen": "12"}
FRAMING = """
    user person prefer preference like want use decided chose choose project team always never every
    keep need require set now instead rather longer anymore reason since make get go one default
    benutzer benutzerin nutzer nutzerin usuario usuaria utilisateur utilisatrice utente пользователь
"""
AGAINST = (
    r"avoid\w*|stop\w*|quit|hates?|dislikes?|drop\w*|ditch\w*|skip\w*|ban\w*|forbid\w*|prohibit\w*|left|remov\w*"
    r"|reject\w*|omit\w*|exclud\w*|lacks?|missing|fail\w*|disabl\w*|off|forget|away from|instead of|rather than|over"
    r"|sans|sin|sem|ohne|без"
)
LIMITING = r"only|just|instead|switch\w*|mov\w*|replac\w*|chang\w*|gone|any|now|un\w{4,}|\w+less"
