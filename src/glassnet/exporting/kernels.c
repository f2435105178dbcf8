/* The pieces of an exported model. Each starts at its "piece" line, and is copied only if the model needs it.
   `real` is the precision of the model's networks, and REAL(exp) is the maths function of that precision.
   `number` and NUMBER(exp) are the same for all else. Every constant must be fetched with READ. */

/* piece: flash */
/* AVR would copy constants to its RAM, unless they are marked for flash and read by their own instructions. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define FLASH PROGMEM
#define READ(x) (__extension__({ \
    union { char bytes[sizeof(x)]; __typeof__(x) value; } copy; \
    memcpy_P(copy.bytes, &(x), sizeof(x)); \
    copy.value; \
}))
#else
#define FLASH
#define READ(x) (x)
#endif

/* piece: standardise */
static void standardise(int count, const number *shift, const number *scale, const number *x, number *y)
{
    for (int i = 0; i < count; i++) y[i] = (x[i] - READ(shift[i])) / READ(scale[i]);
}

/* piece: rescale */
static void rescale(int count, const number *shift, const number *scale, const number *x, number *y)
{
    for (int i = 0; i < count; i++) y[i] = x[i] * READ(scale[i]) + READ(shift[i]);
}

/* piece: chebyshev */
static void chebyshev(int count, int degree, const number *x, number *y)
{
    for (int i = 0; i < count; i++) {
        number before = 1, term = x[i];
        for (int k = 0; k < degree; k++) {
            const number next = 2 * x[i] * term - before;
            *y++ = before = term;
            term = next;
        }
    }
}

/* piece: multiply */
/* Each result is a product of `width` values of x, which are numbered from 1. 0 stands for no factor. */
static void multiply(int count, int width, const int *factors, const number *x, number *y)
{
    for (int i = 0; i < count; i++) {
        y[i] = 1;
        for (int k = 0; k < width; k++, factors++) {
            const int place = READ(*factors);
            if (place) y[i] *= x[place - 1];
        }
    }
}

/* piece: widen */
static void widen(
    int count, const number *doubts, int width, const number *margins, const number *x, number *lower, number *upper)
{
    number variance = 1;
    for (int i = 0; i < count; i++) variance += doubts[i] * doubts[i];
    for (int i = 0; i < width; i++) {
        const number reach = READ(margins[i]) * NUMBER(sqrt)(variance);
        lower[i] = x[i] - reach;
        upper[i] = x[i] + reach;
    }
}

/* piece: interpolate */
/* Each target has `bands` levels, in order, and a spread at each. */
static void interpolate(int width, int bands, const number *levels, const number *spreads, const number *x, number *y)
{
    for (int i = 0; i < width; i++, levels += bands, spreads += bands) {
        int low = 0;
        while (low + 1 < bands && READ(levels[low + 1]) <= x[i]) low++;
        const number start = READ(levels[low]);
        y[i] = READ(spreads[low]);
        if (low + 1 < bands && x[i] > start)
            y[i] += (x[i] - start) / (READ(levels[low + 1]) - start) * (READ(spreads[low + 1]) - y[i]);
    }
}

/* piece: vary */
static void vary(int width, number low, number high, const number *noise, number *spread)
{
    for (int i = 0; i < width; i++) spread[i] *= noise[i] < low ? low : noise[i] > high ? high : noise[i];
}

/* piece: place_among */
/* The place of `value` among `known`, which are in order, or -1. */
static long place_among(long count, const number *known, number value)
{
    long low = 0;
    for (; count > 1; count -= count / 2)
        if (READ(known[low + count / 2]) <= value) low += count / 2;
    return READ(known[low]) == value ? low : -1;
}

/* piece: doubt */
typedef struct { long count; int column, has_gaps; const number *known, *rareness, *variances; } Doubt;

/* The rarest of a row's values widens the spread, and each new one adds to the variance. */
static void doubt(
    int count, const Doubt *doubts, number rarity, const number *row, int width, const number *most, number *spread,
    number *variance)
{
    number rarest = 0;
    for (; count--; doubts++) {
        const number value = row[READ(doubts->column)], *known = READ(doubts->known);
        const number *rareness = READ(doubts->rareness), *variances = READ(doubts->variances);
        if (isnan(value) && READ(doubts->has_gaps)) continue;
        const long place = place_among(READ(doubts->count), known, value);
        const number own = place < 0 ? 1 : READ(rareness[place]);
        if (own > rarest) rarest = own;
        for (int i = 0; place < 0 && i < width; i++) variance[i] += READ(variances[i]);
    }
    for (int i = 0; i < width; i++) {
        spread[i] *= NUMBER(sqrt)(1 + rarity * rarest);
        if (variance[i] > READ(most[i])) variance[i] = READ(most[i]);
    }
}

/* piece: disagree */
/* Add as much of the teachers' disagreement as the spread does not allow for already. */
static void disagree(
    int width, const number *unit, const number *deviation, const number *usual, const number *spread, number *variance)
{
    for (int i = 0; i < width; i++) {
        const number own = READ(unit[i]) * deviation[i], allowed = READ(usual[i]) * spread[i];
        if (own * own > allowed * allowed) variance[i] += own * own - allowed * allowed;
    }
}

/* piece: look_ahead */
/* Half of the extra variance of later rows comes at once, and the rest grows with time. */
static void look_ahead(number ahead, int width, const number *growth, number *spread)
{
    if (ahead > 1000000) ahead = 1000000;
    for (int i = 0; ahead > 0 && i < width; i++) spread[i] *= NUMBER(sqrt)(1 + READ(growth[i]) * (1 + ahead) / 2);
}

/* piece: surround */
/* `margins` has those below each target, and then those above. */
static void surround(
    int width, const number *margins, const number *spread, number weight, const number *variance, const number *x,
    number *lower, number *upper)
{
    for (int i = 0; i < width; i++) {
        const number below = spread[i] * READ(margins[i]), above = spread[i] * READ(margins[width + i]);
        lower[i] = x[i] - NUMBER(sqrt)(below * below + weight * variance[i]);
        upper[i] = x[i] + NUMBER(sqrt)(above * above + weight * variance[i]);
    }
}

/* piece: pick */
/* A negative place gives NAN. */
static void pick(int count, const int *places, const number *x, number *y)
{
    for (int i = 0; i < count; i++) {
        const int place = READ(places[i]);
        y[i] = x && place >= 0 ? x[place] : (number)NAN;
    }
}

/* piece: unmark */
typedef struct { int column; number value; } Marker;

/* Put NAN for the values that stood for a missing one in training. */
static void unmark(int count, const Marker *markers, number *x)
{
    for (int i = 0; i < count; i++) {
        const int column = READ(markers[i].column);
        if (x[column] == READ(markers[i].value)) x[column] = (number)NAN;
    }
}

/* piece: one_hot */
typedef struct { int column, is_value, level; number if_missing; } Indicator;

/* One-hot encoding. A negative level matches nothing. */
static void one_hot(int count, const Indicator *output, const number *x, number *y)
{
    for (int i = 0; i < count; i++, output++) {
        const number value = x[READ(output->column)];
        const int level = READ(output->level);
        if (isnan(value)) y[i] = READ(output->if_missing);
        else if (READ(output->is_value)) y[i] = value;
        else y[i] = level >= 0 && value == level;
    }
}

/* piece: softplus */
/* AVR has no log1p. The ratio makes up for what 1 + small loses. */
static void apply_softplus(int count, real *z)
{
    for (int i = 0; i < count; i++) {
        const real small = REAL(exp)(z[i] > 0 ? -z[i] : z[i]), sum = 1 + small;
        z[i] = (z[i] > 0 ? z[i] : 0) + (sum == 1 ? small : REAL(log)(sum) * small / (sum - 1));
    }
}

/* piece: softmax */
static void apply_softmax(int count, real *z)
{
    real highest = z[0], total = 0;
    for (int i = 1; i < count; i++) highest = z[i] > highest ? z[i] : highest;
    for (int i = 0; i < count; i++) total += z[i] = REAL(exp)(z[i] - highest);
    for (int i = 0; i < count; i++) z[i] /= total;
}

/* piece: forward */
typedef struct { int inputs, units; const real *weights, *biases; void (*activate)(int, real *); } Layer;

static void weigh(int inputs, int units, const real *w, const real *b, const real *x, real *restrict z)
{
    for (int j = 0; j < units; j++) z[j] = READ(b[j]) + x[0] * READ(w[j]);
    for (int i = 1; i < inputs; i++) {
        w += units;
        for (int j = 0; j < units; j++) z[j] += x[i] * READ(w[j]);
    }
}

/* The layers take turns to read `a` and write `spare`. Return the one that holds the outputs. */
static const real *forward(int depth, const Layer *layer, real *a, real *spare)
{
    for (; depth--; layer++) {
        real *z = spare;
        const int units = READ(layer->units);
        void (*const activate)(int, real *) = READ(layer->activate);
        weigh(READ(layer->inputs), units, READ(layer->weights), READ(layer->biases), a, z);
        if (activate) activate(units, z);
        spare = a;
        a = z;
    }
    return a;
}

/* piece: dense */
static void dense(int depth, const Layer *layers, real *a, real *spare, const number *x, number *y)
{
    for (int i = 0; i < READ(layers->inputs); i++) a[i] = (real)x[i];
    const real *outputs = forward(depth, layers, a, spare);
    for (int i = 0; i < READ(layers[depth - 1].units); i++) y[i] = (number)outputs[i];
}

/* piece: locate */
typedef struct { int column, first, count, is_category; number period; } Feature;

/* A number lies among its knots, and a category is its own position. Anything unknown goes to `count`. */
static number position(const Feature *feature, const number *knots, number x)
{
    const int count = READ(feature->count);
    const number period = READ(feature->period);
    if (period != 0) x -= NUMBER(floor)(x / period) * period;
    if (READ(feature->is_category)) return x >= 0 && x < count ? x : count;
    if (isnan(x)) return count;
    if (count == 1) return 0;
    int low = 0;
    knots += READ(feature->first);
    for (int size = count - 1; size > 1; size -= size / 2)
        if (READ(knots[low + size / 2]) <= x) low += size / 2;
    const number below = READ(knots[low]), blend = (x - below) / (READ(knots[low + 1]) - below);
    return low + (blend > 1 ? 1 : blend > 0 ? blend : 0);
}

static void locate(int count, const Feature *features, const number *knots, const number *x, float *positions)
{
    for (int i = 0; i < count; i++)
        positions[i] = (float)position(features + i, knots, x[READ(features[i].column)]);
}

/* piece: ensemble */
typedef struct { long feature, start; } Lookup;
typedef struct { int depth; const Layer *layers; const float *table; } Member;

/* Each member looks its inputs up in its own table. The result is the mean of their outputs. */
static void ensemble(
    int count, const Member *members, const Lookup *lookups, const float *positions, real *a, real *spare, number *y)
{
    for (int m = 0; m < count; m++) {
        const Layer *layers = READ(members[m].layers);
        const float *table = READ(members[m].table);
        const int depth = READ(members[m].depth);
        for (int i = 0; i < READ(layers->inputs); i++) {
            const float place = positions[READ(lookups[i].feature)], blend = place - (float)(long)place;
            const float *entry = table + READ(lookups[i].start) + (long)place, below = READ(entry[0]);
            a[i] = below + blend * (READ(entry[1]) - below);
        }
        const real *outputs = forward(depth, layers, a, spare);
        for (int i = 0; i < READ(layers[depth - 1].units); i++) y[i] = (m ? y[i] : 0) + (number)outputs[i] / count;
    }
}

/* piece: mix */
static void mix(int count, number x_share, const number *x, number z_share, const number *z, number *y)
{
    for (int i = 0; i < count; i++) y[i] = x_share * x[i] + z_share * z[i];
}

/* piece: trend */
typedef struct { int column; number start, low, high; const number *slopes, *rates; } Ramp;

/* Go on past the training range, as far as each ramp reaches. */
static void trend(int count, const Ramp *ramps, int width, const number *row, const number *x, number *y)
{
    for (int i = 0; i < width; i++) {
        number rise = 0, growth = 0;
        for (const Ramp *ramp = ramps; ramp < ramps + count; ramp++) {
            const number value = row[READ(ramp->column)], low = READ(ramp->low), high = READ(ramp->high);
            const number *slopes = READ(ramp->slopes), *rates = READ(ramp->rates);
            if (isnan(value)) continue;
            const number gone = (value < low ? low : value > high ? high : value) - READ(ramp->start);
            rise += gone * READ(slopes[i]);
            growth += gone * READ(rates[i]);
        }
        y[i] = x[i] * NUMBER(exp)(growth) + rise;
    }
}

/* piece: shrink */
static void shrink(int is_new, number share, int width, const number *centre, const number *x, number *y)
{
    for (int i = 0; i < width; i++) y[i] = is_new ? READ(centre[i]) + share * (x[i] - READ(centre[i])) : x[i];
}

/* piece: clip */
static void clip(int count, const number *lows, const number *highs, const number *x, number *y)
{
    for (int i = 0; i < count; i++) {
        const number low = READ(lows[i]), high = READ(highs[i]);
        y[i] = isinf(x[i]) ? x[i] : x[i] < low ? low : x[i] > high ? high : x[i];
    }
}

/* piece: expose */
/* A negative exposure gives NAN, which is refused. */
static void expose(int count, number exposure, const number *x, number *y)
{
    for (int i = 0; i < count; i++) y[i] = exposure >= 0 ? x[i] * exposure : (number)NAN;
}

/* piece: find */
typedef struct { int column, place; const char *text; } Level;

/* The levels are in order of column, and then of bytes. A negative place means "missing". */
static number find(long count, const Level *levels, int column, const char *text, number unknown)
{
    for (long low = 0, high = text ? count : 0; low < high;) {
        const long middle = (low + high) / 2;
        const int own_column = READ(levels[middle].column), place = READ(levels[middle].place);
        const unsigned char *a = (const unsigned char *)text, *b = (const unsigned char *)READ(levels[middle].text);
        while (*a && *a == READ(*b)) a++, b++;
        const int order = column == own_column ? *a - READ(*b) : column - own_column;
        if (!order) return place < 0 ? (number)NAN : place;
        if (order < 0) high = middle;
        else low = middle + 1;
    }
    return text ? unknown : (number)NAN;
}

/* piece: score */
#include <stdint.h>

/* `characters` are code points, in order, and `letters` what each counts as. `spaces` end with 0, and
   `missing_words` with an empty one. `weights` has a row of `scores` numbers for each bucket. */
typedef struct {
    long count, buckets;
    int scores;
    const long *characters, *letters;
    const int *spaces;
    const char *missing_words;
    const float *weights;
} Wording;

enum { BREAK, SILENT }; /* Any other letter is a code point. A negative one is a word by itself. */

/* Read one character of UTF-8, and move past it. If there is none, stay, and return -1. */
static long decode(const unsigned char **text)
{
    const unsigned char *at = *text, first = *at++;
    const int more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    const long least = more == 3 ? 0x10000 : more == 2 ? 0x800 : more * 0x80;
    long code = first & 0x7f >> more;
    for (int i = 0; i < more; i++, at++) {
        if (*at >> 6 != 2) return -1;
        code = code << 6 | (*at & 0x3f);
    }
    if (first >> 6 == 2 || code < least || code > 0x10ffff || code >> 11 == 0x1b) return -1;
    *text = at;
    return code;
}

static const unsigned char *past_spaces(const Wording *wording, const unsigned char *text)
{
    for (const unsigned char *next = text;; text = next) {
        const long code = decode(&next);
        const int *space = READ(wording->spaces);
        while (READ(*space) && READ(*space) != code) space++;
        if (!READ(*space)) return text;
    }
}

static int means_missing(const Wording *wording, const unsigned char *text)
{
    text = past_spaces(wording, text);
    for (const unsigned char *word = (const unsigned char *)READ(wording->missing_words); READ(*word); word++) {
        const unsigned char *at = text;
        while (*at && *at == READ(*word)) at++, word++;
        if (!READ(*word) && !*past_spaces(wording, at)) return 1;
        while (READ(*word)) word++;
    }
    return 0;
}

static long letter_of(const Wording *wording, long code)
{
    const long *characters = READ(wording->characters), *letters = READ(wording->letters);
    long low = 0;
    for (long size = READ(wording->count); size > 1; size -= size / 2)
        if (READ(characters[low + size / 2]) <= code) low += size / 2;
    return READ(characters[low]) == code ? READ(letters[low]) : BREAK;
}

static uint32_t hash(uint32_t hashed, uint32_t value)
{
    const uint32_t product = (hashed ^ value) * UINT32_C(0x9e3779b1);
    return product ^ product >> 15;
}

/* A text so far: the hashes of its latest letters and words, and the sums of its terms' weights. */
typedef struct {
    const Wording *wording;
    number *sums;
    uint32_t terms, one, two, three, word, last_word;
    int size, is_alone; /* Of the latest word. Its size stops at 3. */
} Reader;

static void add_term(Reader *r, uint32_t term)
{
    const int scores = READ(r->wording->scores);
    const float *weights = READ(r->wording->weights) + (term & (uint32_t)(READ(r->wording->buckets) - 1)) * scores;
    for (int i = 0; i < scores; i++) r->sums[i] += (number)READ(weights[i]);
    r->terms++;
}

/* The terms are words, pairs of words, and runs of three and four letters in a word with its two spaces. */
static void add_letter(Reader *r, long letter)
{
    if (letter == SILENT) return;
    if (r->size && (letter <= BREAK || r->is_alone)) {
        add_term(r, r->word);
        add_term(r, hash(r->two, ' '));
        if (r->size > 1) add_term(r, hash(r->three, ' '));
        if (r->last_word) add_term(r, hash(hash(r->last_word, 0), r->word));
        r->last_word = r->word;
        r->size = 0;
    }
    if (letter == BREAK) return;
    const uint32_t code = (uint32_t)(letter < 0 ? -letter : letter);
    if (!r->size) r->one = hash(0, ' '), r->word = 1;
    r->is_alone = letter < 0;
    r->size += r->size < 3;
    if (r->size > 2) add_term(r, hash(r->three, code));
    r->three = hash(r->two, code);
    r->two = hash(r->one, code);
    r->one = hash(0, code);
    r->word = hash(r->word, code);
    if (r->size > 1) add_term(r, r->three);
}

/* Each score is the sum of the terms' weights, over the root of their number. With no term, it is NAN. */
static void score(const Wording *wording, const char *text, number *y)
{
    Reader reader = {wording, y, 0, 0, 0, 0, 0, 0, 0, 0};
    const unsigned char *at = (const unsigned char *)text;
    const int scores = READ(wording->scores);
    const int is_present = at && !means_missing(wording, at);
    for (int i = 0; i < scores; i++) y[i] = 0;
    while (is_present && *at) {
        const long code = decode(&at);
        if (code >= 0) {
            add_letter(&reader, letter_of(wording, code));
            continue;
        }
        /* A byte that is not UTF-8 is read as its escape, such as \xff, as it is in Python. */
        for (int i = 0; i < 4; i++) {
            const int digit = i == 2 ? *at >> 4 : *at & 15;
            add_letter(&reader, letter_of(wording, !i ? '\\' : i == 1 ? 'x' : digit + (digit < 10 ? '0' : 'a' - 10)));
        }
        at++;
    }
    add_letter(&reader, BREAK);
    for (int i = 0; i < scores; i++) y[i] = reader.terms ? y[i] / NUMBER(sqrt)((number)reader.terms) : (number)NAN;
}

/* piece: weightiest */
static int weightiest(int count, const number *weights, const number *probabilities)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        if (probabilities[i] * READ(weights[i]) > probabilities[best] * READ(weights[best])) best = i;
    return best;
}

/* piece: likeliest */
static int likeliest(int count, const number *probabilities)
{
    int best = 0;
    for (int i = 1; i < count; i++) best = probabilities[i] > probabilities[best] ? i : best;
    return best;
}
