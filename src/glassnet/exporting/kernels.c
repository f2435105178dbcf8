/* The pieces of an exported model. Each starts at its "piece" line, and is copied only if the model needs it.
   `real` is the precision of the model's networks, and REAL(exp) is the maths function of that precision. */

/* piece: standardise */
static void standardise(int count, const double *shift, const double *scale, const double *x, double *y)
{
    for (int i = 0; i < count; i++) y[i] = (x[i] - shift[i]) / scale[i];
}

/* piece: restore */
static void restore(int count, const double *shift, const double *scale, const double *x, double *y)
{
    for (int i = 0; i < count; i++) y[i] = x[i] * scale[i] + shift[i];
}

/* piece: chebyshev */
static void chebyshev(int count, int degree, const double *x, double *y)
{
    for (int i = 0; i < count; i++) {
        double before = 1, term = x[i];
        for (int k = 0; k < degree; k++) {
            const double next = 2 * x[i] * term - before;
            *y++ = before = term;
            term = next;
        }
    }
}

/* piece: pick */
static void pick(int count, const int *places, const double *x, double *y)
{
    for (int i = 0; i < count; i++) y[i] = x[places[i]];
}

/* piece: unmark */
typedef struct { int column; double value; } Marker;

/* Copy a row, with NAN for the values that stood for a missing one in training. */
static void unmark(int count, const Marker *markers, int width, const double *x, double *y)
{
    for (int i = 0; i < width; i++) y[i] = x[i];
    for (int i = 0; i < count; i++)
        if (x[markers[i].column] == markers[i].value) y[markers[i].column] = (double)NAN;
}

/* piece: one_hot */
typedef struct { int column, is_value, level; double if_missing; } Indicator;

/* One-hot encoding. A negative level matches nothing. */
static void one_hot(int count, const Indicator *output, const double *x, double *y)
{
    for (int i = 0; i < count; i++, output++) {
        const double value = x[output->column];
        if (isnan(value)) y[i] = output->if_missing;
        else if (output->is_value) y[i] = value;
        else y[i] = output->level >= 0 && value == output->level;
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
    for (int j = 0; j < units; j++) z[j] = b[j] + x[0] * w[j];
    for (int i = 1; i < inputs; i++) {
        w += units;
        for (int j = 0; j < units; j++) z[j] += x[i] * w[j];
    }
}

/* The layers take turns to read `a` and write `spare`. Return the one that holds the outputs. */
static const real *forward(int depth, const Layer *layer, real *a, real *spare)
{
    for (; depth--; layer++) {
        real *z = spare;
        weigh(layer->inputs, layer->units, layer->weights, layer->biases, a, z);
        if (layer->activate) layer->activate(layer->units, z);
        spare = a;
        a = z;
    }
    return a;
}

/* piece: dense */
static void dense(int depth, const Layer *layers, real *a, real *spare, const double *x, double *y)
{
    for (int i = 0; i < layers->inputs; i++) a[i] = (real)x[i];
    const real *outputs = forward(depth, layers, a, spare);
    for (int i = 0; i < layers[depth - 1].units; i++) y[i] = (double)outputs[i];
}

/* piece: locate */
typedef struct { int column, first, count, is_category; double period; } Feature;

/* A number lies among its knots, and a category is its own position. Anything unknown goes to `count`. */
static double position(const Feature *feature, const double *knots, double x)
{
    if (feature->period != 0) x -= floor(x / feature->period) * feature->period;
    if (feature->is_category) return x >= 0 && x < feature->count ? x : feature->count;
    if (isnan(x)) return feature->count;
    if (feature->count == 1) return 0;
    int low = 0;
    knots += feature->first;
    for (int size = feature->count - 1; size > 1; size -= size / 2)
        if (knots[low + size / 2] <= x) low += size / 2;
    const double blend = (x - knots[low]) / (knots[low + 1] - knots[low]);
    return low + (blend > 1 ? 1 : blend > 0 ? blend : 0);
}

static void locate(int count, const Feature *features, const double *knots, const double *x, float *positions)
{
    for (int i = 0; i < count; i++) positions[i] = (float)position(features + i, knots, x[features[i].column]);
}

/* piece: ensemble */
typedef struct { long feature, start; } Lookup;
typedef struct { int depth; const Layer *layers; const float *table; } Member;

/* Each member looks its inputs up in its own table. The result is the mean of their outputs. */
static void ensemble(
    int count, const Member *members, const Lookup *lookups, const float *positions, real *a, real *spare, double *y)
{
    for (int m = 0; m < count; m++) {
        const Member *member = members + m;
        for (int i = 0; i < member->layers->inputs; i++) {
            const float place = positions[lookups[i].feature], blend = place - (float)(long)place;
            const float *entry = member->table + lookups[i].start + (long)place;
            a[i] = entry[0] + blend * (entry[1] - entry[0]);
        }
        const real *outputs = forward(member->depth, member->layers, a, spare);
        for (int i = 0; i < member->layers[member->depth - 1].units; i++)
            y[i] = (m ? y[i] : 0) + (double)outputs[i] / count;
    }
}

/* piece: mix */
static void mix(int count, double x_share, const double *x, double z_share, const double *z, double *y)
{
    for (int i = 0; i < count; i++) y[i] = x_share * x[i] + z_share * z[i];
}

/* piece: trend */
typedef struct { int column; double start, low, high; const double *slopes, *rates; } Ramp;

/* Go on past the training range, as far as each ramp reaches. */
static void trend(int count, const Ramp *ramps, int width, const double *row, const double *x, double *y)
{
    for (int i = 0; i < width; i++) {
        double rise = 0, growth = 0;
        for (const Ramp *ramp = ramps; ramp < ramps + count; ramp++) {
            const double value = row[ramp->column];
            if (isnan(value)) continue;
            const double gone = (value < ramp->low ? ramp->low : value > ramp->high ? ramp->high : value) - ramp->start;
            rise += gone * ramp->slopes[i];
            growth += gone * ramp->rates[i];
        }
        y[i] = x[i] * exp(growth) + rise;
    }
}

/* piece: is_among */
static int is_among(long count, const double *known, int has_gaps, double value)
{
    int is_known = has_gaps && isnan(value);
    for (long i = 0; i < count; i++) is_known |= known[i] == value;
    return is_known;
}

/* piece: shrink */
static void shrink(int is_new, double share, int width, const double *centre, const double *x, double *y)
{
    for (int i = 0; i < width; i++) y[i] = is_new ? centre[i] + share * (x[i] - centre[i]) : x[i];
}

/* piece: clip */
static void clip(int count, const double *low, const double *high, const double *x, double *y)
{
    for (int i = 0; i < count; i++) y[i] = isinf(x[i]) ? x[i] : x[i] < low[i] ? low[i] : x[i] > high[i] ? high[i] : x[i];
}

/* piece: find */
typedef struct { int column, place; const char *text; } Level;

/* The levels are in order of column, and then of bytes. A negative place means "missing". */
static double find(long count, const Level *levels, int column, const char *text, double unknown)
{
    for (long low = 0, high = text ? count : 0; low < high;) {
        const long middle = (low + high) / 2;
        const unsigned char *a = (const unsigned char *)text, *b = (const unsigned char *)levels[middle].text;
        while (*a && *a == *b) a++, b++;
        if (column == levels[middle].column && *a == *b)
            return levels[middle].place < 0 ? (double)NAN : levels[middle].place;
        if (column == levels[middle].column ? *a < *b : column < levels[middle].column) high = middle;
        else low = middle + 1;
    }
    return text ? unknown : (double)NAN;
}

/* piece: likeliest */
static int likeliest(int count, const double *probabilities)
{
    int best = 0;
    for (int i = 1; i < count; i++) best = probabilities[i] > probabilities[best] ? i : best;
    return best;
}
