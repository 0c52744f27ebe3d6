#include "redis/queue_scripts.h"

#include <inttypes.h>

#include "base/item_list.h"

/* A take stops adding items once its answer has this many bytes. */
#define TAKE_BYTES (4 * MIB)

/* Redis does not roll back a script that fails halfway. So redis_script_list_held() checks
 * beforehand what it can, and an item is deleted from the hash only once it is stored elsewhere. */

#define PRELUDE                                                                                    \
    "local list, dead, held = KEYS[1], KEYS[2], KEYS[3]\n"                                         \
    "local last = tonumber(redis.call('HGET', held, 'last')) or -1\n"                              \
    "local entries = {}\n"                                                                         \
    "local function add(serial, text)\n"                                                           \
    "  entries[#entries + 1] = serial\n"                                                           \
    "  entries[#entries + 1] = string.sub(text, 1, ARGV[2] + 1)\n"                                 \
    "end\n"                                                                                        \
    "local function answer()\n"                                                                    \
    "  table.insert(entries, 1, redis.call('LLEN', list))\n"                                       \
    "  table.insert(entries, 1, last)\n"                                                           \
    "  return entries\n"                                                                           \
    "end\n"

#define PRELUDE_WITH_SERIAL_CHECK PRELUDE "if last ~= tonumber(ARGV[1]) then return answer() end\n"

static const char list_held_script[] = PRELUDE
    "for _, key in ipairs({list, dead}) do\n"
    "  local reply = redis.pcall('LLEN', key)\n"
    "  if type(reply) == 'table' and string.find(reply.err, 'WRONGTYPE') then\n"
    "    return redis.error_reply('WRONGTYPE ' .. key .. ' is not a list')\n"
    "  end\n"
    "end\n"
    "local needed = {{'LPOP', list}, {'LPUSH', list, ''}, {'RPUSH', dead, ''},\n"
    "  {'LREM', list, '1', ''}, {'HSET', held, '', ''}, {'HDEL', held, ''}, {'DEL', held}}\n"
    "for _, command in ipairs(rawget(redis, 'acl_check_cmd') and needed or {}) do\n"
    "  if not redis.acl_check_cmd(unpack(command)) then\n"
    "    return redis.error_reply('NOPERM no right to ' .. command[1] .. ' ' .. command[2])\n"
    "  end\n"
    "end\n"
    "local serials = {}\n"
    "for _, field in ipairs(redis.call('HKEYS', held)) do\n"
    "  serials[#serials + 1] = tonumber(field)\n"
    "end\n"
    "table.sort(serials)\n"
    "for _, serial in ipairs(serials) do\n"
    "  add(serial, serial > tonumber(ARGV[3]) and redis.call('HGET', held, serial) or '')\n"
    "end\n"
    "return answer()\n";

static const char take_script[] =
    PRELUDE_WITH_SERIAL_CHECK "local count, room = tonumber(ARGV[3]), tonumber(ARGV[4])\n"
                              "while #entries < 2 * count and room > 0 do\n"
                              "  local text = redis.call('LPOP', list)\n"
                              "  if not text then break end\n"
                              "  last = last + 1\n"
                              "  redis.call('HSET', held, last, text, 'last', last)\n"
                              "  add(last, text)\n"
                              "  room = room - #text\n"
                              "end\n"
                              "return answer()\n";

static const char restore_script[] =
    PRELUDE_WITH_SERIAL_CHECK "redis.call('HSET', held, 'last', ARGV[3])\n"
                              "for i = 4, #ARGV, 2 do\n"
                              "  redis.call('HSET', held, ARGV[i], ARGV[i + 1])\n"
                              "  if last >= 0 then redis.call('LREM', list, 1, ARGV[i + 1]) end\n"
                              "end\n"
                              "last = tonumber(ARGV[3])\n"
                              "return answer()\n";

/* The dead-letter list may hold equal items, so the hash field "unburied:SERIAL" keeps a repeated
 * command from removing a second one. */
static const char release_script[] = PRELUDE_WITH_SERIAL_CHECK
    "for i = 3, #ARGV, 3 do\n"
    "  local serial, move = ARGV[i], ARGV[i + 1]\n"
    "  local text = move ~= 'drop' and redis.call('HGET', held, serial)\n"
    "  if move == 'bury' and text then redis.call('RPUSH', dead, text) end\n"
    "  if move == 'unbury' and redis.call('HSET', held, 'unburied:' .. serial, '') == 1\n"
    "    and not text then redis.call('LREM', dead, 1, ARGV[i + 2]) end\n"
    "  if move ~= 'return' then redis.call('HDEL', held, serial) end\n"
    "end\n"
    "for i = #ARGV - 2, 3, -3 do\n"
    "  local text = ARGV[i + 1] == 'return' and redis.call('HGET', held, ARGV[i])\n"
    "  if text then\n"
    "    redis.call('LPUSH', list, text)\n"
    "    redis.call('HDEL', held, ARGV[i])\n"
    "  end\n"
    "end\n"
    "return answer()\n";

static const char close_script[] = PRELUDE_WITH_SERIAL_CHECK "redis.call('DEL', held)\n"
                                                             "last = -1\n"
                                                             "return answer()\n";

char *redis_queue_hash_key(const char *key, const char *run_id)
{
    return xasprintf("%s:drover:%s", key, run_id);
}

static void add_number(int64_t number, struct strlist *command)
{
    strlist_addf(command, "%" PRId64, number);
}

static void start_command(const struct redis_queue *target, const char *script,
                          struct strlist *command)
{
    strlist_add(command, "EVAL");
    strlist_add(command, script);
    strlist_add(command, "3");
    strlist_add(command, target->key);
    strlist_addf(command, "%s:dead", target->key);
    strlist_push(command, redis_queue_hash_key(target->key, target->run_id));
    add_number(target->last_serial, command);
    add_number(ITEM_MAX_BYTES, command);
}

void redis_script_list_held(const struct redis_queue *target, int64_t known_serial,
                            struct strlist *command)
{
    start_command(target, list_held_script, command);
    add_number(known_serial, command);
}

void redis_script_take(const struct redis_queue *target, int64_t count, struct strlist *command)
{
    start_command(target, take_script, command);
    add_number(count, command);
    add_number(TAKE_BYTES, command);
}

void redis_script_restore(const struct redis_queue *target, int64_t last_serial,
                          struct strlist *command)
{
    start_command(target, restore_script, command);
    add_number(last_serial, command);
}

void redis_script_release(const struct redis_queue *target, struct strlist *command)
{
    start_command(target, release_script, command);
}

void redis_script_close(const struct redis_queue *target, struct strlist *command)
{
    start_command(target, close_script, command);
}

void redis_script_add_item(int64_t serial, const char *text, struct strlist *command)
{
    add_number(serial, command);
    strlist_add(command, text);
}

void redis_script_add_move(int64_t serial, enum redis_move move, const char *text,
                           struct strlist *command)
{
    static const char *const names[] = {
        [REDIS_MOVE_DROP] = "drop",
        [REDIS_MOVE_DEAD_LETTER] = "bury",
        [REDIS_MOVE_REQUEUE] = "return",
        [REDIS_MOVE_REMOVE_DEAD_LETTER] = "unbury",
    };
    add_number(serial, command);
    strlist_add(command, names[move]);
    strlist_add(command, move == REDIS_MOVE_REMOVE_DEAD_LETTER ? text : "");
}
