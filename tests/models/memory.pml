/* Memory in which each of up to three processors has a store buffer.
 *
 * A store waits there for any length of time, and stores to different words leave in any order.
 * That is weaker than x86, and as weak as Arm's stores. Loads are not reordered among themselves.
 * Define WORDS first, and include this before any other process. */

byte memory[WORDS];
byte buffered[3 * WORDS]; /* the value plus 1, or 0 */
byte buffered_count[3];

#define WAITING(cpu, word) buffered[(cpu) * WORDS + (word)]
#define LOAD(cpu, word) (WAITING(cpu, word) -> WAITING(cpu, word) - 1 : memory[word])
#define FENCED(cpu) (buffered_count[cpu] == 0)

inline store(cpu, word, value)
{
    d_step { !WAITING(cpu, word) -> WAITING(cpu, word) = (value) + 1; buffered_count[cpu]++ }
}

inline store_release(cpu, word, value)
{
    d_step { FENCED(cpu) -> WAITING(cpu, word) = (value) + 1; buffered_count[cpu]++ }
}

inline leave(cpu)
{
    d_step {
        WAITING(cpu, _pid) -> memory[_pid] = WAITING(cpu, _pid) - 1;
        WAITING(cpu, _pid) = 0;
        buffered_count[cpu]--
    }
}

/* One for each word. */
active [WORDS] proctype drain()
{
end:
    do
    :: leave(0)
    :: leave(1)
    :: leave(2)
    od
}
