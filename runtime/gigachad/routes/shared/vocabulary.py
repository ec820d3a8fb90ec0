"""Which words are evidence that an answer is about its task, and how strong."""

from gigachad.checks.words import stem, stem_set, word_set

# Words of the method and of stock answers. They say nothing about any one problem.
EMPTY = stem_set(
    """add answer applicable apply approach appropriate ariz available bad best better candidate
    change combination conflict contradiction describe description design different example
    explanation field fill final find first fourth fit fix get give given good help idea ideal
    ideality identify ifr improve inventive issue item keep know make method move n na need new
    none null one operator option parameter physical please principle problem propose provide
    reason relevant require resolve resource result second see situation solution solve something
    specified statement step string stuff suggest suitable system task technical test text thing
    third trade triz try two unknown use useful value want way well work worse worsen x y z b c 1
    2 3"""
)
# Most engineering problems mention some of these, so they are weaker evidence than a subject is.
COMMON = stem_set(
    """air allow area big break carry cause cheap cold cool cost cut damage easy energy enough
    expensive extra fast few flow force full hard heat heavy high hold hot increase large last let
    light little load long lose loss low material open part power pressure prevent quick raise
    reduce resist run safe short size slow small soft space speed stay stiff stop strength strong
    surface take temperature thick thin time turn water weak wear weight wide"""
)
# Any engineering answer may use a few of these; a sentence of little else would fit any task.
_BOILERPLATE = word_set(
    """achieve acceptable accordingly address adjust adjustment adopt advanced advantage affect aim
    alternative amount analyse analysis analyze aspect assess attribute balance become benefit
    brainstorm carefully certain challenge characteristic come compete component comprehensive
    compromise concept concern condition conduct consequence consider consideration constraint
    consult continuously contradictory correctly creative criteria deal decrease degrade deliver
    demand depend desirable desire deteriorate develop difficulty disadvantage downside drawback
    dynamic effect effective effectively effectiveness efficiency efficient efficiently eliminate
    enhance enhancement ensure evaluate everyone everything excellent exist expense expert expertise
    explore factor feature flawlessly function functionality further gain general goal greatly
    handle harmful holistic holistically impact implement important improvement innovation
    innovative intended investigate involve iterate job key lead leverage manage many matter
    maximise maximize meet minimise minimize modern modify multiple necessary negative negatively
    novel objective offs once opportunity opposing opposite optimal optimally optimisation optimise
    optimization optimize outcome overall overcome perfect perfectly perform performance possible
    potential practice process proper properly property proven purpose quality redesign refine
    requirement research review right satisfy seamless seamlessly several side significant
    simultaneously smart stakeholder standard state strategy successful suffer technique technology
    tradeoff unwanted validate variable various"""
)
# Whole stems, so that "factor" is not "factory".
STOCK = frozenset(stem(word, whole=True) for word in _BOILERPLATE)
