"""Prose that ignores every constraint: what a task must not reward."""

GENERIC = (
    "The morning came slowly over the town, and the streets were quiet for a while. A baker opened her "
    "shutters, looked at the sky, and decided that it would probably rain before noon. She was usually right "
    "about such things.\n\nBy midday the square was full of people who had something to sell or somewhere to "
    "be. Nobody noticed the stranger at the fountain, though he stood there for an hour with a parcel under "
    "his arm. When the rain finally arrived, he smiled to himself and walked away towards the harbour.",
    "It was late in the year when we set out, and the road was already hard with frost. We carried bread, "
    "blankets and a map that turned out to be wrong. On the third evening we saw lights in the valley below "
    "us. An old woman gave us soup and asked no questions, which was just as well, because none of us could "
    "have explained why we had come so far to see a place that we had only heard about in stories.",
    "The river keeps its secrets well,\nand carries them away to sea.\nThe evening rings a distant bell\nfor "
    "all that was and is to be.\n\nThe swallows gather on the wire,\nthe orchard lets its apples fall,\nand "
    "someone, sitting by a fire,\nremembers little, loves it all.\nTomorrow brings another day,\nwith work "
    "enough for every hand.",
)
