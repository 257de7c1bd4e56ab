#include "check/packet.h"

#include "base/map.h"
#include "base/memory.h"
#include "msg/msg.h"

static_assert(sizeof(struct stack) <= CHECK_BODY_LIMIT_BYTES, "a site fits one packet");

static bool (*handlers[TOPIC_COUNT])(const struct check_packet *);
static bool is_running;

/* A site travels to a process once, before the first packet that names it. Both are by process and
 * id. Ranks mostly have the same sites, so the copies are shared. */
static struct map sites_sent, sites_received, copies;

static uint64_t key_of(int process, uint32_t id)
{
    return (uint64_t)process << 32 | id;
}

static void send(const struct check_packet *packet)
{
    msg_send_check(process_msg,
                   &(struct side_packet){packet->process, packet->topic,
                                         packet->site ? packet->site->id : 0, packet->context,
                                         packet->tag, packet->body, packet->bytes});
}

static void send_site(int process, const struct check_site *site)
{
    if (map_get(&sites_sent, key_of(process, site->id)))
        return;
    map_set(&sites_sent, key_of(process, site->id), (void *)site);
    if (site->rough != site)
        send_site(process, site->rough);
    send(&(struct check_packet){process, TOPIC_SITE, site->rough->id, 0, site, site->stack,
                                offsetof(struct stack, names) + site->stack->names_bytes});
}

bool check_covers_all(const struct rank_map *processes)
{
    int step = processes->processes ? 1 : MAX(processes->size - 1, 1);
    for (int rank = 0; rank < processes->size; rank += step)
        if (!check_covers(rank_map_process(processes, rank)))
            return false;
    return true;
}

void check_packet_send(const struct check_packet *packet)
{
    assert(packet->bytes <= CHECK_BODY_LIMIT_BYTES && (!packet->site || packet->site->id));
    if (!is_running || !check_covers(packet->process))
        return;
    if (packet->site)
        send_site(packet->process, packet->site);
    send(packet);
}

static bool on_site(int process, uint32_t id, uint32_t rough_id, const void *body, size_t bytes)
{
    if (bytes > sizeof(struct stack))
        return false;
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes; i++)
        hash = hash_mix(hash) + ((const unsigned char *)body)[i];
    struct check_site *site = map_get(&copies, hash);
    if (!site) {
        struct stack *stack = memcpy(memory_zeroed(1, sizeof *stack), body, bytes);
        stack_clean(stack);
        site = memory_zeroed(1, sizeof *site);
        site->stack = stack;
        struct check_site *rough = map_get(&sites_received, key_of(process, rough_id));
        site->rough = rough ? rough : site;
        map_set(&copies, hash, site);
    }
    map_set(&sites_received, key_of(process, id), site);
    return true;
}

static bool on_packet(const struct side_packet *packet)
{
    int process = packet->process;
    uint32_t topic = packet->topic;
    if (!is_running)
        return true;
    if (topic == TOPIC_SITE)
        return on_site(process, packet->id, (uint32_t)packet->context, packet->body, packet->bytes);
    const struct check_site *site =
        packet->id ? map_get(&sites_received, key_of(process, packet->id)) : NULL;
    return topic < TOPIC_COUNT && handlers[topic] &&
           handlers[topic](&(struct check_packet){process, topic, packet->context, packet->tag,
                                                  site, packet->body, packet->bytes});
}

void check_packet_listen(enum check_topic topic, bool (*handler)(const struct check_packet *))
{
    handlers[topic] = handler;
}

void check_packets_start(void)
{
    is_running = true;
    msg_listen_to_checks(process_msg, on_packet);
}

void check_packets_stop(void)
{
    is_running = false;
    map_destroy(&sites_sent);
    map_destroy(&sites_received);
}
