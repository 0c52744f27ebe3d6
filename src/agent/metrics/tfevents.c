/* A record consists of its length (8 bytes), the length's checksum (4), an Event in Protocol
 * Buffers, and the Event's checksum (4). The field numbers are those of TensorFlow's
 * event.proto, summary.proto and tensor.proto. */
#include "agent/metrics/tfevents.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"

#define LENGTH_BYTES 8
#define CHECKSUM_BYTES 4
#define HEADER_BYTES (LENGTH_BYTES + CHECKSUM_BYTES)
#define WINDOW_BYTES (4 * KIB)

/* These limits keep a row within the coordinator's limit for a row. */
#define MAX_TAG_BYTES 128
#define MAX_VALUES_IN_ROW 200

enum wire_type {
    VARINT = 0,
    FIXED_64 = 1,
    DELIMITED = 2,
    FIXED_32 = 5
};

enum {
    EVENT_STEP = 2,
    EVENT_SUMMARY = 5
};
enum {
    SUMMARY_VALUE = 1
};
enum {
    VALUE_TAG = 1,
    VALUE_SIMPLE = 2,
    VALUE_TENSOR = 8,
    VALUE_METADATA = 9
};
enum {
    METADATA_PLUGIN = 1
};
enum {
    PLUGIN_NAME = 1
};
enum {
    TENSOR_TYPE = 1,
    TENSOR_CONTENT = 4,
    TENSOR_FLOATS = 5,
    TENSOR_DOUBLES = 6,
    TENSOR_INTS = 7,
    TENSOR_LONGS = 10
};
enum {
    TYPE_FLOAT = 1,
    TYPE_DOUBLE = 2,
    TYPE_INT32 = 3,
    TYPE_INT64 = 9
};

/* A read buffer. Only the parts of the file that are parsed are loaded, so an image costs
 * nothing. */
struct window {
    int fd;
    off_t start;
    off_t len;
    char bytes[WINDOW_BYTES];
};

/* A range of the file. A parser consumes it by moving `at`. */
struct range {
    struct window *window;
    off_t at;
    off_t end;
};

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t integer;  /* of a VARINT */
    struct range data; /* the value's bytes */
};

/* Returns the range's bytes, which are valid until the next call. The result is empty if the
 * range is larger than the window or cannot be read. */
static struct span load(struct range range)
{
    struct window *window = range.window;
    if (range.end - range.at > WINDOW_BYTES)
        return span_of("");
    if (range.at < window->start || range.end > window->start + window->len) {
        ssize_t got = pread(window->fd, window->bytes, sizeof(window->bytes), range.at);
        window->start = range.at;
        window->len = MAX(got, 0);
    }
    if (range.end > window->start + window->len)
        return span_of("");
    const char *at = window->bytes + (range.at - window->start);
    return (struct span){ at, at + (range.end - range.at) };
}

static uint64_t little_endian(struct span bytes)
{
    uint64_t value = 0;
    while (bytes.end > bytes.at)
        value = value << 8 | (uint8_t) * --bytes.end;
    return value;
}

uint32_t tfevents_checksum(struct span bytes)
{
    uint32_t crc = UINT32_MAX;
    while (bytes.at < bytes.end) {
        crc ^= (uint8_t)*bytes.at++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xa282ead8;
}

/* True if the last four bytes are the checksum of the bytes before them. */
static bool has_right_checksum(struct span bytes)
{
    if (span_len(bytes) < CHECKSUM_BYTES)
        return false;
    const char *sum = bytes.end - CHECKSUM_BYTES;
    return tfevents_checksum((struct span){ bytes.at, sum }) ==
           little_endian((struct span){ sum, bytes.end });
}

static bool take_varint(struct range *range, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && range->at < range->end; shift += 7) {
        struct span byte = load((struct range){ range->window, range->at, range->at + 1 });
        if (span_len(byte) == 0)
            return false;
        range->at++;
        *value |= (uint64_t)(*byte.at & 0x7f) << shift;
        if (!(*byte.at & 0x80))
            return true;
    }
    return false;
}

/* Returns false at the end of the message, or if it is malformed. */
static bool take_field(struct range *message, struct field *field)
{
    uint64_t key;
    if (!take_varint(message, &key))
        return false;
    *field = (struct field){ .number = key >> 3, .type = key & 7, .data = *message };
    if (field->type == VARINT) {
        bool is_whole = take_varint(message, &field->integer);
        field->data.end = message->at;
        return is_whole;
    }
    uint64_t len = field->type == FIXED_32 ? 4 : field->type == FIXED_64 ? 8 : UINT64_MAX;
    if ((field->type == DELIMITED && !take_varint(message, &len)) ||
        len > (uint64_t)(message->end - message->at))
        return false;
    field->data = (struct range){ message->window, message->at, message->at + (off_t)len };
    message->at = field->data.end;
    return true;
}

/* A field that is missing reads as zero, and has no bytes. */
static struct field find_field(struct range message, uint64_t number)
{
    for (struct field field; take_field(&message, &field);)
        if (field.number == number)
            return field;
    return (struct field){ .data = { message.window, 0, 0 } };
}

/* Returns the double with the fewest digits that rounds to this float: 0.1, not 0.10000000149. */
static double shorten(float value)
{
    /* FLT_DIG digits hold any shorter form, padded with zeros. */
    char text[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG && isfinite(value); digits++) {
        snprintf(text, sizeof(text), "%.*e", digits - 1, (double)value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return value;
}

/* Returns false unless the range holds exactly one value of the type. */
static bool read_fixed(struct range range, uint64_t type, double *out)
{
    struct span bytes = load(range);
    if (span_len(bytes) != (type == TYPE_FLOAT || type == TYPE_INT32 ? 4 : 8))
        return false;
    union {
        uint32_t bits;
        int32_t integer;
        float real;
    } narrow = { (uint32_t)little_endian(bytes) };
    union {
        uint64_t bits;
        int64_t integer;
        double real;
    } wide = { little_endian(bytes) };
    *out = type == TYPE_FLOAT    ? shorten(narrow.real)
           : type == TYPE_INT32  ? narrow.integer
           : type == TYPE_DOUBLE ? wide.real
                                 : (double)wide.integer;
    return true;
}

static bool read_tensor(struct range tensor, double *out)
{
    uint64_t type = find_field(tensor, TENSOR_TYPE).integer;
    if (type != TYPE_FLOAT && type != TYPE_DOUBLE && type != TYPE_INT32 && type != TYPE_INT64)
        return false;
    if (read_fixed(find_field(tensor, TENSOR_CONTENT).data, type, out))
        return true;
    if (type == TYPE_FLOAT || type == TYPE_DOUBLE)
        return read_fixed(
            find_field(tensor, type == TYPE_FLOAT ? TENSOR_FLOATS : TENSOR_DOUBLES).data, type,
            out);
    struct range list = find_field(tensor, type == TYPE_INT32 ? TENSOR_INTS : TENSOR_LONGS).data;
    uint64_t integer;
    if (!take_varint(&list, &integer) || list.at < list.end)
        return false;
    *out = (double)(int64_t)integer;
    return true;
}

/* Checks the plugin, because others, such as hparams, also write tensors of one number. */
static bool read_scalar(struct range value, double *out)
{
    struct range plugin = find_field(find_field(value, VALUE_METADATA).data, METADATA_PLUGIN).data;
    struct span name = load(find_field(plugin, PLUGIN_NAME).data);
    if (span_len(name) > 0 && !span_equals(name, "scalars"))
        return false;
    return read_fixed(find_field(value, VALUE_SIMPLE).data, TYPE_FLOAT, out) ||
           read_tensor(find_field(value, VALUE_TENSOR).data, out);
}

/* Appends `, "tag": `. Returns false for a tag that cannot be a metric's name. */
static bool add_key(struct buf *out, struct span tag)
{
    if (span_len(tag) == 0 || span_len(tag) > MAX_TAG_BYTES || span_equals(tag, "step"))
        return false;
    buf_adds(out, ", \"");
    for (; tag.at < tag.end; tag.at++) {
        if ((uint8_t)*tag.at < ' ')
            return false;
        if (is_one_of(*tag.at, "\"\\"))
            buf_addc(out, '\\');
        buf_addc(out, *tag.at);
    }
    buf_adds(out, "\": ");
    return true;
}

static bool row_has_member(const struct tfevents *events, const struct buf *member)
{
    const char *found = strstr(buf_str(&events->row), buf_str(member));
    return found && (found[member->len] == ',' || found[member->len] == '\0');
}

static void add_value(struct tfevents *events, int64_t step, struct span tag, double value,
                      struct line_sink sink)
{
    /* Lightning writes this placeholder before it trains. */
    if (span_equals(tag, "hp_metric") && value == -1)
        return;
    AUTO(buf_free) struct buf member = { 0 };
    if (!add_key(&member, tag))
        return;
    bool is_epoch = span_equals(tag, "epoch");
    bool is_repeat = strstr(buf_str(&events->row), buf_str(&member)) != NULL;
    number_add_real(&member, value);

    /* Lightning writes the epoch again with each group of values. */
    if (step == events->step && is_epoch && row_has_member(events, &member))
        return;
    if (step != events->step || is_repeat || events->values == MAX_VALUES_IN_ROW)
        tfevents_flush(events, sink);
    if (events->values++ == 0)
        buf_addf(&events->row, "{\"step\": %" PRId64, step);
    buf_add(&events->row, member.data, member.len);
    events->step = step;
    events->has_epoch = events->has_epoch || is_epoch;
}

static void read_event(struct tfevents *events, struct range event, struct line_sink sink)
{
    int64_t step = (int64_t)find_field(event, EVENT_STEP).integer;
    struct range summary = find_field(event, EVENT_SUMMARY).data;
    for (struct field value; take_field(&summary, &value);) {
        double number;
        if (value.number == SUMMARY_VALUE && read_scalar(value.data, &number))
            add_value(events, step, load(find_field(value.data, VALUE_TAG).data), number, sink);
    }
}

bool tfevents_starts(struct span start)
{
    return span_len(start) >= HEADER_BYTES &&
           has_right_checksum((struct span){ start.at, start.at + HEADER_BYTES });
}

off_t tfevents_read(struct tfevents *events, int fd, off_t offset, off_t size,
                    struct line_sink sink)
{
    struct window window = { .fd = fd };
    while (size - offset >= HEADER_BYTES + CHECKSUM_BYTES) {
        struct span header = load((struct range){ &window, offset, offset + HEADER_BYTES });
        if (!tfevents_starts(header))
            break;
        uint64_t len = little_endian((struct span){ header.at, header.at + LENGTH_BYTES });
        if (len > (uint64_t)(size - offset - HEADER_BYTES - CHECKSUM_BYTES))
            break;
        struct range event = { &window, offset + HEADER_BYTES, offset + HEADER_BYTES + (off_t)len };
        offset = event.end + CHECKSUM_BYTES;

        /* A large record's checksum is not verified, because that would mean reading all of it. */
        if (offset - event.at > WINDOW_BYTES ||
            has_right_checksum(load((struct range){ &window, event.at, offset })))
            read_event(events, event, sink);
    }
    return offset;
}

bool tfevents_await_epoch(const struct tfevents *events)
{
    return events->had_epoch && !events->has_epoch;
}

void tfevents_flush(struct tfevents *events, struct line_sink sink)
{
    if (events->values == 0)
        return;
    buf_addc(&events->row, '}');
    sink.take(sink.context, span_of_buf(&events->row));
    buf_set_len(&events->row, 0);
    events->values = 0;
    events->had_epoch = events->has_epoch;
    events->has_epoch = false;
}

void tfevents_free(struct tfevents *events)
{
    buf_free(&events->row);
    *events = (struct tfevents){ 0 };
}
