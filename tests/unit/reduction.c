/* The predefined operations on every predefined type, against arithmetic done the slow way. */
#include "os/arithmetic.h"
#include "type/basic.h"
#include "type/half.h"
#include "type/op.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

/* Long enough for vector blocks and a tail, and for several pieces of data with gaps. */
enum { COUNT = 777 };

static bool is_unsigned(enum number number)
{
    return number >= NUMBER_UINT8 && number <= NUMBER_UINT64;
}

#define FORMATS(X)                                                                                 \
    X(INT8, int8_t);                                                                               \
    X(INT16, int16_t);                                                                             \
    X(INT32, int32_t);                                                                             \
    X(INT64, int64_t);                                                                             \
    X(INT128, int128);                                                                             \
    X(UINT8, uint8_t);                                                                             \
    X(UINT16, uint16_t);                                                                           \
    X(UINT32, uint32_t);                                                                           \
    X(UINT64, uint64_t);                                                                           \
    X(FLOAT, float);                                                                               \
    X(DOUBLE, double);                                                                             \
    X(LONG_DOUBLE, long double);                                                                   \
    X(QUAD, quad)

static void store(enum number number, char *place, int value)
{
#define STORE(NAME, T)                                                                             \
    if (number == NUMBER_##NAME)                                                                   \
        memcpy(place, &(T){(T)value}, sizeof(T));
    FORMATS(STORE);
    if (number == NUMBER_HALF || number == NUMBER_BFLOAT) {
        uint16_t half =
            number == NUMBER_HALF ? half_narrow((float)value) : bfloat_narrow((float)value);
        memcpy(place, &half, sizeof half);
    }
}

static long double load(enum number number, const char *place)
{
    long double loaded = 0;
#define LOAD(NAME, T)                                                                              \
    if (number == NUMBER_##NAME) {                                                                 \
        T value;                                                                                   \
        memcpy(&value, place, sizeof value);                                                       \
        loaded = (long double)value;                                                               \
    }
    FORMATS(LOAD);
    if (number == NUMBER_HALF || number == NUMBER_BFLOAT) {
        uint16_t half;
        memcpy(&half, place, sizeof half);
        loaded = number == NUMBER_HALF ? half_widen(half) : bfloat_widen(half);
    }
    return loaded;
}

/* An element as small integers: a number, a complex number, or a value and an index. */
struct value {
    int first, second;
};

static struct value expected(unsigned op, const struct basic *basic, struct value a, struct value b)
{
    bool is_greater =
        is_unsigned(basic->number) ? (unsigned)a.first > (unsigned)b.first : a.first > b.first;
    if (basic->value && a.first == b.first && op < OP_REPLACE)
        return a.second < b.second ? a : b;
    if (basic->is_complex && op == OP_PROD)
        return (struct value){a.first * b.first - a.second * b.second,
                              a.first * b.second + a.second * b.first};
    const struct value results[] = {
        [OP_MAX] = is_greater ? a : b,
        [OP_MIN] = is_greater ? b : a,
        [OP_SUM] = {a.first + b.first, a.second + b.second},
        [OP_PROD] = {.first = a.first * b.first},
        [OP_LAND] = {.first = a.first && b.first},
        [OP_LOR] = {.first = a.first || b.first},
        [OP_LXOR] = {.first = !a.first != !b.first},
        [OP_BAND] = {.first = a.first & b.first},
        [OP_BOR] = {.first = a.first | b.first},
        [OP_BXOR] = {.first = a.first ^ b.first},
        [OP_MAXLOC] = is_greater ? a : b,
        [OP_MINLOC] = is_greater ? b : a,
        [OP_REPLACE] = a,
        [OP_NO_OP] = b,
    };
    return results[op];
}

static enum number second_number(const struct basic *basic)
{
    return basic->value ? basics[basic->index].number : basic->number;
}

static void element_store(const struct datatype *type, char *place, struct value value)
{
    const struct basic *basic = &basics[type->index];
    store(basic->number, place, value.first);
    if (basic->value || basic->is_complex)
        store(second_number(basic), place + type->extent / 2, value.second);
}

static bool element_is(const struct datatype *type, const char *place, struct value value)
{
    const struct basic *basic = &basics[type->index];
    char wanted[32] = {0};
    element_store(type, wanted, value);
    ptrdiff_t half = type->extent / 2;
    return load(basic->number, place) == load(basic->number, wanted) &&
           (!(basic->value || basic->is_complex) ||
            load(second_number(basic), place + half) == load(second_number(basic), wanted + half));
}

static struct value operand(int side, int i)
{
    return side == 0 ? (struct value){i % 13 - 6, i % 5 - 2}
                     : (struct value){i % 11 - 5, i % 7 - 3};
}

/* `result` picks the array for the result: an operand's, or a third. None is aligned. */
static void check_op(unsigned op, struct datatype *type, int count, int result)
{
    char *rooms[3];
    for (int side = 0; side < 3; side++) {
        rooms[side] = memory_zeroed((size_t)(COUNT + 2) * 32, 1);
        for (int i = 0; i <= count; i++)
            element_store(type, datatype_step(type, rooms[side] + 1, i), operand(side, i));
    }
    op_combine(&op_predefined[op], type, (size_t)count, rooms[0] + 1, rooms[1] + 1,
               rooms[result] + 1);
    for (int i = 0; i <= count; i++) {
        struct value wanted = i < count
                                  ? expected(op, &basics[type->index], operand(0, i), operand(1, i))
                                  : operand(result, i);
        if (!element_is(type, datatype_step(type, rooms[result] + 1, i), wanted))
            fail_msg("%s on %d of %s: element %d", op_label(&op_predefined[op]), count,
                     datatype_name(type), i);
    }
    for (int side = 0; side < 3; side++)
        free(rooms[side]);
}

static void every_operation_gives_the_right_values(void **state)
{
    (void)state;
    for (unsigned index = 1; index < TYPE_LB; index++) {
        struct datatype *type = &datatype_predefined[index];
        assert_true(op_suits(&op_predefined[OP_REPLACE], type));
        for (unsigned op = 1; op < OP_PREDEFINED_END; op++) {
            for (int result = 0; result < 3 && op_suits(&op_predefined[op], type); result++) {
                check_op(op, type, 3, result);
                check_op(op, type, COUNT, result);
            }
        }
    }
}

static void halves_round_to_nearest_even(void **state)
{
    (void)state;
    for (uint16_t half = 0; half < 0x7bff; half++) {
        float middle = (half_widen(half) + half_widen(half + 1)) / 2;
        assert_int_equal(half_narrow(-half_widen(half)), half | 0x8000);
        assert_int_equal(half_narrow(nextafterf(middle, 0)), half);
        assert_int_equal(half_narrow(middle), half + half % 2);
        assert_int_equal(half_narrow(nextafterf(middle, INFINITY)), half + 1);
    }
    assert_true(half_widen(0x3c00) == 1 && half_widen(0x7bff) == 65504 &&
                half_widen(1) == 0x1p-24F);
    assert_true(isinf(half_widen(half_narrow(65520))) && isnan(half_widen(half_narrow(NAN))));
    assert_int_equal(bfloat_narrow(257), bfloat_narrow(256));
    assert_int_equal(bfloat_narrow(259), bfloat_narrow(260));
}

static void accumulating_touches_only_its_part_of_the_target(void **state)
{
    (void)state;
    struct {
        short value;
        int index;
    } target[] = {{1, 0}, {1, 1}, {9, 2}, {1, 3}};
    struct __attribute__((packed)) {
        short value;
        int index;
    } incoming[] = {{5, 7}, {5, 8}};
    struct datatype *type = &datatype_predefined[TYPE_SHORT_INT];
    struct buffer buffer = buffer_of(target, COUNT_OF(target), type);
    op_accumulate(&op_predefined[OP_MAXLOC], type, &buffer, type->size, incoming, sizeof incoming);
    assert_true(target[0].value == 1 && target[1].value == 5 && target[2].value == 9 &&
                target[3].value == 1);
    assert_true(target[1].index == 7 && target[2].index == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_gives_the_right_values),
        cmocka_unit_test(halves_round_to_nearest_even),
        cmocka_unit_test(accumulating_touches_only_its_part_of_the_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
