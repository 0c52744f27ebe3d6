#include "metric/line_kind.h"

#include "base/text.h"
#include "metric/number_codec.h"
#include "metric/parse/line_tokens.h"
#include "metric/parse/value_qualifiers.h"
#include "metric/parse/vocabulary.h"

#define MAX_TEXT_LEN 400
#define MAX_SAMPLE_LEN 200
#define MAX_TRIAL_WORDS 256

#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

static void add_trial_word(struct trial_words *words, struct span word)
{
    if (words->values.len < MAX_TRIAL_WORDS && span_len(word) <= METRIC_MAX_NAME)
        strlist_push(&words->values, xstrndup(word.at, span_len(word)));
}

/* A script may print a path's last part, or that without its extension. */
void trial_words_add_value(struct trial_words *words, const char *text)
{
    const char *slash = strrchr(text, '/');
    struct metric_line line = { .text = span_of(text) };
    struct tokens tokens = { .line = &line, .at = text };
    for (struct token token; tokens_next(&tokens, &token);)
        add_trial_word(words, token.word);
    const char *stem = slash ? slash + 1 : text;
    if (slash || strchr(stem, '.'))
        add_trial_word(words, (struct span){ stem, stem + strcspn(stem, ".") });
}

void trial_words_free(struct trial_words *words)
{
    strlist_free(&words->names);
    strlist_free(&words->values);
}

static bool is_listed(const struct strlist *list, struct span word)
{
    for (size_t i = 0; i < list->len; i++) {
        if (span_equals_any_case(word, span_of(list->items[i])))
            return true;
    }
    return false;
}

static bool is_masked(const struct trial_words *trial, struct span word)
{
    unsigned role = vocabulary_role(word);
    return (role & WORD_NOISE) || (!(role & WORD_SPLIT) && is_listed(&trial->values, word));
}

/* Returns what stands for a word in a kind's shape. A parameter value becomes a wildcard but keeps
 * its role, so that with `split=val` the "val" lines are still validation. */
static struct span mask_word(const struct sourced_line *sourced, struct span word, bool is_overflow)
{
    static const char wildcard[] = { LINE_KIND_WILDCARD, '\0' };
    unsigned role = vocabulary_role(word);
    if (role & WORD_NOISE)
        return span_of("");
    return is_listed(&sourced->trial->values, word) || (is_overflow && !role) ? span_of(wildcard)
                                                                              : word;
}

static void add_word(struct buf *text, struct span word)
{
    if (text->len > MAX_TEXT_LEN || span_len(word) == 0)
        return;
    if (text->len > 0)
        buf_addc(text, ' ');
    text_add_printable(text, word.at, MIN(span_len(word), METRIC_MAX_NAME));
}

static const char *separator_of(const struct metric_value *value)
{
    size_t len = span_len(value->text);
    if (len == 0 || memchr(value->text.at, '=', len))
        return "=";
    return memchr(value->text.at, ':', len) ? ": " : " ";
}

static bool is_an_index(const struct metric_value *value)
{
    return (value->form & VALUE_LOOSE) && (vocabulary_role(span_of(value->name)) & WORD_INDEX);
}

/* A folder's name may hold anything that varies by trial, such as a host name, so only the word for
 * its split is kept. */
static void add_masked_name(struct buf *out, struct span name, bool is_folder,
                            const struct trial_words *trial)
{
    bool varies = false;
    for (struct span rest = name, part; vocabulary_take_part(&rest, &part);)
        varies = varies || is_digit(*part.at) || is_masked(trial, part);
    if (!varies) {
        text_add_printable(out, name.at, span_len(name));
        return;
    }
    bool has_star = false;
    for (struct span rest = name, part; vocabulary_take_part(&rest, &part);) {
        bool kept = is_folder ? vocabulary_role(part) & WORD_SPLIT
                              : !is_digit(*part.at) && !is_masked(trial, part);
        if (kept)
            buf_addf(out, "%s%.*s", has_star || part.at == name.at ? "" : "*", (int)span_len(part),
                     part.at);
        else if (!has_star)
            buf_addc(out, '*');
        has_star = !kept;
    }
}

static void add_masked_path(struct buf *out, struct span path, const struct trial_words *trial)
{
    for (const char *slash; span_len(path) > 0 && (slash = memchr(path.at, '/', span_len(path)));) {
        add_masked_name(out, (struct span){ path.at, slash }, true, trial);
        buf_addc(out, '/');
        path.at = slash + 1;
    }
    if (span_take_text(&path, "events.out.tfevents.")) {
        buf_adds(out, "events.out.tfevents.*"); /* The rest is the time, host and process. */
        return;
    }
    const char *dot = span_len(path) > 0 ? memrchr(path.at, '.', span_len(path)) : NULL;
    add_masked_name(out, (struct span){ path.at, dot ? dot : path.end }, false, trial);
    if (dot)
        text_add_printable(out, dot, (size_t)(path.end - dot));
}

static void hash_add(uint64_t *hash, struct span bytes, unsigned mark)
{
    for (; bytes.at < bytes.end; bytes.at++)
        *hash = (*hash ^ (unsigned char)*bytes.at) * FNV_PRIME;
    *hash = (*hash ^ mark) * FNV_PRIME;
}

uint64_t line_kind_hash(const struct sourced_line *sourced, bool is_overflow)
{
    const struct metric_line *line = sourced->line;
    uint64_t hash = FNV_BASIS;
    AUTO(buf_free) struct buf file = { 0 };
    add_masked_path(&file, line->file, sourced->trial);
    hash_add(&hash, span_of_buf(&file), sourced->origin);
    hash_add(&hash, span_of(""), vocabulary_last_split(line->heading) & WORD_EVALUATION);
    struct tokens tokens = { .line = line, .at = line->text.at };
    for (struct token token; tokens_next(&tokens, &token);) {
        const struct metric_value *value = token.value;
        if (value)
            hash_add(&hash, span_of(value->name),
                     value->form << 8 | (unsigned char)*separator_of(value));
        else if (span_len(token.word = mask_word(sourced, token.word, is_overflow)) > 0)
            hash_add(&hash, token.word, 0);
        if (value && is_an_index(value) && !is_overflow)
            hash_add(&hash, value->text, 0);
    }
    return hash;
}

double line_kind_pass_length(const struct metric_line *line)
{
    const struct metric_value *last = line->values + line->count;
    return line->count >= 2 && (last[-2].form & VALUE_POSITION) ? last[-1].value : 0;
}

/* The rows of a file may leave columns empty, so their shape has no field names. */
static void set_shape_and_words(struct line_kind *kind, const struct sourced_line *sourced)
{
    const struct metric_line *line = sourced->line;
    struct buf shape = { 0 };
    struct buf words = { 0 };
    bool has_metric = false;
    bool is_remark = false;
    add_word(&words, line->heading);
    if (vocabulary_last_split(line->heading) & WORD_EVALUATION)
        add_word(&shape, span_trim(line->heading));
    for (size_t i = 0; i < shape.len; i++)
        shape.data[i] = is_digit(shape.data[i]) ? '#' : shape.data[i];
    struct tokens tokens = { .line = line, .at = line->text.at };
    for (struct token token; tokens_next(&tokens, &token);) {
        const struct metric_value *value = token.value;
        struct span word = value ? span_of(value->name) : token.word;
        const char *dot = memrchr(word.at, '.', span_len(word));
        kind->has_parameter |=
            is_listed(&sourced->trial->names, (struct span){ dot ? dot + 1 : word.at, word.end });
        bool is_index = value && is_an_index(value) && !kind->is_overflow;
        struct span masked = is_index ? value->text
                             : value  ? word
                                      : mask_word(sourced, word, kind->is_overflow);
        if (span_len(masked) == 0 || (value && (value->form & VALUE_UNNAMED)))
            continue;
        is_remark = is_remark || (has_metric && (vocabulary_roles(masked) & WORD_REMARK));
        kind->has_index |= is_index;
        if (!value || is_index) {
            kind->has_unknown_words |=
                !is_remark && *masked.at != LINE_KIND_WILDCARD && !vocabulary_roles(masked);
            add_word(&words, is_index ? masked : word);
            add_word(&shape, is_remark ? span_of("") : masked);
        } else if (!is_remark && kind->origin == FROM_OUTPUT && shape.len <= MAX_TEXT_LEN) {
            add_word(&shape, word);
            buf_addf(&shape, "%s#", separator_of(value));
        }
        has_metric = has_metric || (value && !vocabulary_counter(word));
    }
    if (kind->pass > 0)
        add_word(&shape, span_of("second pass"));
    kind->shape = buf_steal(&shape);
    kind->words = buf_steal(&words);
}

/* Returns a new string. A file's row is shown with its column names, blanks are collapsed, and a
 * long line is shortened so that the metric stays visible. */
static char *make_sample(const struct line_kind *kind, const struct sourced_line *sourced)
{
    const struct metric_line *line = sourced->line;
    AUTO(buf_free) struct buf pairs = { 0 };
    bool is_bare_row = sourced->origin != FROM_OUTPUT;
    for (size_t i = 0; i < line->count && is_bare_row; i++) {
        const struct metric_value *value = &line->values[i];
        if (!(value->form & VALUE_UNNAMED) && *value->name != '_')
            buf_addf(&pairs, "%s=%g ", value->name, value->value);
    }
    if (is_bare_row && *kind->words)
        buf_addf(&pairs, "(%s)", kind->words);
    struct span text = span_trim(is_bare_row ? span_of_buf(&pairs) : line->text);
    const char *name =
        sourced->metric ? memmem(text.at, span_len(text), sourced->metric, strlen(sourced->metric))
                        : NULL;
    struct buf sample = { 0 };
    if (name && name - text.at > MAX_SAMPLE_LEN * 3 / 4) {
        text.at = name;
        buf_adds(&sample, "...");
    }
    while (text.at < text.end && sample.len < MAX_SAMPLE_LEN) {
        uint32_t unused;
        size_t size = MAX(text_decode(text.at, span_len(text), &unused), 1);
        if (span_skip(&text, is_blank) > 0) {
            buf_addc(&sample, ' ');
        } else {
            text_add_printable(&sample, text.at, size);
            text.at += size;
        }
    }
    buf_adds(&sample, text.at < text.end ? "..." : "");
    return buf_steal(&sample);
}

static char *printable(struct span text)
{
    struct buf copy = { 0 };
    add_word(&copy, text);
    return buf_steal(&copy);
}

void line_kind_init(struct line_kind *kind, const struct sourced_line *sourced, int64_t pass,
                    bool is_overflow)
{
    const struct metric_line *line = sourced->line;
    struct buf file = { 0 };
    add_masked_path(&file, line->file, sourced->trial);
    *kind = (struct line_kind){
        .hash = line_kind_hash(sourced, is_overflow),
        .outline = line_kind_hash(sourced, true),
        .is_overflow = is_overflow,
        .origin = sourced->origin,
        .file = buf_steal(&file),
        .pass = pass,
        .total = line_kind_pass_length(line),
        .fields = xcalloc(line->count, sizeof(*kind->fields)),
        .field_count = line->count,
    };
    set_shape_and_words(kind, sourced);
    kind->sample = make_sample(kind, sourced);
    struct value_roles roles[METRIC_MAX_PER_LINE];
    value_roles_find(line, roles);
    for (size_t i = 0; i < line->count; i++) {
        const struct metric_value *value = &line->values[i];
        struct line_field *field = &kind->fields[i];
        bool counts = !roles[i].is_echo && !roles[i].refers_to_best;
        *field = (struct line_field){
            .name = xstrdup(value->name),
            .label = printable(roles[i].label),
            .head = printable(value->head),
            .form = value->form,
            .roles = roles[i].roles,
            .counter = counts ? vocabulary_counter(span_of(value->name)) : 0,
            .is_echo = roles[i].is_echo,
            .is_in_prose = roles[i].is_in_prose,
        };
        for (struct span rest = roles[i].label, part; vocabulary_take_part(&rest, &part);)
            field->is_qualified |= !vocabulary_role(part) && !is_masked(sourced->trial, part);
    }
}

int line_kind_find_field(const struct line_kind *kind, const char *name)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        if (text_equal(kind->fields[i].name, name))
            return (int)i;
    }
    return -1;
}

unsigned line_kind_counters(const struct line_kind *kind)
{
    unsigned counters = 0;
    for (size_t i = 0; i < kind->field_count; i++)
        counters |= kind->fields[i].counter;
    return counters;
}

static void code_field(struct codec *codec, struct line_field *field)
{
    number_codec_text(codec, &field->name);
    number_codec_text(codec, &field->label);
    number_codec_text(codec, &field->head);
    field->form = (unsigned)number_codec_count(codec, field->form);
    field->roles = (unsigned)number_codec_count(codec, field->roles);
    field->counter = (unsigned)number_codec_count(codec, field->counter);
    codec_bool(codec, &field->is_echo);
    codec_bool(codec, &field->is_in_prose);
    codec_bool(codec, &field->is_qualified);
}

void line_kind_code(struct codec *codec, struct line_kind *kind)
{
    number_codec_unsigned(codec, &kind->hash);
    kind->origin = (enum metric_origin)codec_choice(codec, (int)kind->origin, METRIC_ORIGIN_COUNT);
    number_codec_text(codec, &kind->file);
    number_codec_text(codec, &kind->shape);
    number_codec_text(codec, &kind->words);
    number_codec_text(codec, &kind->sample);
    number_codec_unsigned(codec, &kind->outline);
    codec_bool(codec, &kind->is_overflow);
    codec_bool(codec, &kind->has_index);
    codec_bool(codec, &kind->has_unknown_words);
    codec_bool(codec, &kind->has_parameter);
    kind->pass = number_codec_count(codec, kind->pass);
    number_codec_real(codec, &kind->total);
    int64_t count = number_codec_count(codec, (int64_t)kind->field_count);
    kind->field_count = (size_t)MIN(count, METRIC_MAX_PER_LINE);
    if (!codec->out)
        kind->fields = xcalloc(kind->field_count, sizeof(*kind->fields));
    for (size_t i = 0; i < kind->field_count; i++)
        code_field(codec, &kind->fields[i]);
}

void line_kind_free(struct line_kind *kind)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        free(kind->fields[i].name);
        free(kind->fields[i].label);
        free(kind->fields[i].head);
    }
    free(kind->fields);
    free(kind->file);
    free(kind->shape);
    free(kind->words);
    free(kind->sample);
    *kind = (struct line_kind){ 0 };
}
