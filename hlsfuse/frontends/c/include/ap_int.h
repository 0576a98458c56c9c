// The ap types, with the result type of each operator. Nothing here has a body.
#pragma once
#include <algorithm>
#include <iostream>
#include <math.h>

enum ap_q_mode { AP_RND, AP_RND_ZERO, AP_RND_MIN_INF, AP_RND_INF, AP_RND_CONV, AP_TRN, AP_TRN_ZERO };
enum ap_o_mode { AP_SAT, AP_SAT_ZERO, AP_SAT_SYM, AP_WRAP, AP_WRAP_SM };

template <int _W> struct ap_int;
template <int _W> struct ap_uint;
template <int _W, int _I, ap_q_mode _Q = AP_TRN, ap_o_mode _O = AP_WRAP, int _N = 0> struct ap_fixed;
template <int _W, int _I, ap_q_mode _Q = AP_TRN, ap_o_mode _O = AP_WRAP, int _N = 0> struct ap_ufixed;
template <int _W> struct ap_range_ref;
template <int _W> struct af_range_ref;
template <int _W> struct ap_concat_ref;
struct ap_bit_ref;

// A number has W bits, I of them before the point, and is signed if S. A C integer counts as an ap_int.
template <int _W, int _I, bool _S, bool _Fixed, bool _Ap = true> struct __number {
    static constexpr int _w = _W, _i = _I, _f = _W - _I;
    static constexpr bool _s = _S, is_fixed = _Fixed, is_ap = _Ap;
};
template <class _T> using __integer = __number<8 * sizeof(_T), 8 * sizeof(_T), __is_signed(_T), false, false>;
// An enum counts as the integer whose overload it takes.
#define __OVERLOADS(_T) __integer<signed _T> __overload(signed _T); __integer<unsigned _T> __overload(unsigned _T);
__integer<char> __overload(char);
__OVERLOADS(char) __OVERLOADS(short) __OVERLOADS(int) __OVERLOADS(long) __OVERLOADS(long long)
template <class _T, class = void> struct __of_enum {};
template <class _T> struct __of_enum<_T, decltype(void(__overload(_T())))> : decltype(__overload(_T())) {};
template <class _T, bool = __is_integral(_T) || __is_enum(_T)> struct __traits {};
template <class _T> struct __traits<_T, true> : std::conditional_t<__is_enum(_T), __of_enum<_T>, __integer<_T>> {};
template <> struct __traits<bool> : __number<1, 1, false, false, false> {};
// A bit is a bool, unless the other operand is an ap type.
template <> struct __traits<ap_bit_ref> : __traits<bool> {};
template <int _W> struct __traits<ap_int<_W>, false> : __number<_W, _W, true, false> {};
template <int _W> struct __traits<ap_uint<_W>, false> : __number<_W, _W, false, false> {};
template <int _W> struct __traits<ap_range_ref<_W>, false> : __number<_W, _W, false, false> {};
// Beside a C integer, a range of a fixed-point number is an unsigned long long, but in a comparison.
template <int _W> struct __traits<af_range_ref<_W>, false> : __number<_W, _W, false, false, false> {};
template <int _W> struct __traits<ap_concat_ref<_W>, false> : __number<_W, _W, false, false> {};
template <int _W, int _I, ap_q_mode _Q, ap_o_mode _O, int _N>
struct __traits<ap_fixed<_W, _I, _Q, _O, _N>, false> : __number<_W, _I, true, true> {};
template <int _W, int _I, ap_q_mode _Q, ap_o_mode _O, int _N>
struct __traits<ap_ufixed<_W, _I, _Q, _O, _N>, false> : __number<_W, _I, false, true> {};

template <int _W, int _I, bool _S, bool _Fixed> struct __make { typedef ap_ufixed<_W, _I> type; };
template <int _W, int _I> struct __make<_W, _I, true, true> { typedef ap_fixed<_W, _I> type; };
template <int _W, int _I> struct __make<_W, _I, true, false> { typedef ap_int<_W> type; };
template <int _W, int _I> struct __make<_W, _I, false, false> { typedef ap_uint<_W> type; };

template <class _A, class _B, bool = _A::is_ap | _B::is_ap> struct __pair {};
template <class _A, class _B> struct __pair<_A, _B, true> {
    static constexpr bool _s = _A::_s || _B::_s;
    static constexpr int _f = std::max(_A::_f, _B::_f);
    static constexpr int _i = std::max(_A::_i + (_B::_s && !_A::_s), _B::_i + (_A::_s && !_B::_s));
    template <int _W, int _I, bool _S> using make = typename __make<_W, _I, _S, _A::is_fixed || _B::is_fixed>::type;
    typedef make<_i + _f, _i, _s> logic;
    typedef make<_i + _f + 1, _i + 1, _s> plus;
    typedef make<_i + _f + 1, _i + 1, true> minus;
    typedef make<_A::_w + _B::_w, _A::_i + _B::_i, _s> times;
    typedef make<_B::_s + _A::_w + std::max(_B::_f, 0), _B::_s + _A::_i + _B::_f, _s> quotient;
    typedef make<std::min(_A::_w, _B::_w + (_A::_s && !_B::_s)), 0, _A::_s> remainder;
    typedef bool test;
};

#define __BINARY(op, result) \
    template <class _A, class _B> \
    typename __pair<__traits<_A>, __traits<_B>>::result operator op(const _A &, const _B &);
#define __WITH_FLOAT(op, result) \
    template <class _A, class _B> \
    __if_t<__traits<_A>::is_ap && __is_floating_point(_B), result> operator op(const _A &, _B); \
    template <class _A, class _B> \
    __if_t<__traits<_A>::is_ap && __is_floating_point(_B), result> operator op(_B, const _A &);
#define __ARITHMETIC(op, result) __BINARY(op, result) __WITH_FLOAT(op, _B)
#define __COMPARISON(op) \
    __BINARY(op, test) __WITH_FLOAT(op, bool) \
    template <int _W, class _B> __if_t<__is_integral(_B), bool> operator op(const af_range_ref<_W> &, _B); \
    template <int _W, class _B> __if_t<__is_integral(_B), bool> operator op(_B, const af_range_ref<_W> &);
#define __ASSIGNMENT(op) \
    template <class _A, class _B> __if_t<__traits<_A>::is_ap, _A &> operator op(_A &, const _B &); \
    template <int _W, class _B> void operator op(ap_range_ref<_W> &&, const _B &);
#define __SHIFT(op) \
    template <class _A, class _B> \
    __if_t<__traits<_A>::is_ap && (__traits<_B>::_w > 0), _A> operator op(const _A &, const _B &);
__ARITHMETIC(+, plus) __ARITHMETIC(-, minus) __ARITHMETIC(*, times) __ARITHMETIC(/, quotient)
__BINARY(%, remainder) __BINARY(&, logic) __BINARY(|, logic) __BINARY(^, logic)
__COMPARISON(==) __COMPARISON(!=) __COMPARISON(<) __COMPARISON(<=) __COMPARISON(>) __COMPARISON(>=)
__ASSIGNMENT(+=) __ASSIGNMENT(-=) __ASSIGNMENT(*=) __ASSIGNMENT(/=) __ASSIGNMENT(%=) __ASSIGNMENT(&=)
__ASSIGNMENT(|=) __ASSIGNMENT(^=) __ASSIGNMENT(<<=) __ASSIGNMENT(>>=)
__SHIFT(<<) __SHIFT(>>)
template <class _B> __if_t<__traits<_B>::is_ap, ap_uint<1>> operator<<(const ap_bit_ref &, const _B &);
template <class _T, class = void> constexpr bool __has_bits = __is_same(_T, ap_bit_ref);
template <int _W> constexpr bool __has_bits<af_range_ref<_W>> = true;
template <class _T> constexpr bool __has_bits<_T, __if_t<__traits<_T>::is_ap, void>> = true;
template <class _A, class _B>
__if_t<__has_bits<_A> && __has_bits<_B>, ap_concat_ref<__traits<_A>::_w + __traits<_B>::_w>>
operator,(const _A &, const _B &);

constexpr int __bytes(int bits) { return bits <= 8 ? 1 : 2 * __bytes((bits + 1) / 2); }

template <class _Self, int _W, int _I, bool _S, bool _Fixed> struct __bits {
    alignas(__bytes(_W)) char __for_sizeof[__bytes(_W)];
    static constexpr int width = _W, iwidth = _I;
    bool operator!() const;
    typedef std::conditional_t<_Fixed, af_range_ref<_W>, ap_range_ref<_W>> __range;
    __range range(int high, int low) const, operator()(int high, int low) const, range() const;
    template <class _T> ap_bit_ref operator[](const _T &) const;
    ap_bit_ref bit(int) const;
    template <class _T> ap_concat_ref<_W + __traits<_T>::_w> concat(const _T &) const;
    bool test(int) const, get_bit(int) const, to_bool() const, iszero() const, sign() const;
    bool and_reduce() const, or_reduce() const, xor_reduce() const;
    bool nand_reduce() const, nor_reduce() const, xnor_reduce() const;
    void set(int), clear(int), invert(int), set(int, bool), set_bit(int, bool);
    _Self &reverse(), &lrotate(int), &rrotate(int);
    int length() const, countLeadingZeros() const, to_int() const;
    unsigned to_uint() const;
    long to_long() const;
    unsigned long to_ulong() const;
    long long to_int64() const;
    unsigned long long to_uint64() const;
    float to_float() const;
    double to_double() const;
};

// A range or a concatenation lacks these, so it becomes an unsigned long long first.
template <class _Self, int _W, int _I, bool _S, bool _Fixed> struct __value : __bits<_Self, _W, _I, _S, _Fixed> {
    _Self &operator++(), &operator--();
    _Self operator++(int), operator--(int), operator+() const, operator~() const;
    typename __make<_W + 1, _I + 1, true, _Fixed>::type operator-() const;
};

// The C integer that an ap_int turns into.
template <int _Bytes, bool _S> struct __native { typedef unsigned long long type; };
template <int _Bytes> struct __native<_Bytes, true> { typedef long long type; };
template <> struct __native<1, true> { typedef signed char type; };
template <> struct __native<1, false> { typedef unsigned char type; };
template <> struct __native<2, true> { typedef short type; };
template <> struct __native<2, false> { typedef unsigned short type; };

#define __NUMBER(name, _Native) \
    name(); \
    template <class _T, class = __if_t<__is_floating_point(_T), _T>> name(_T); \
    template <class _T, int = __traits<_T>::_w> name(const _T &); \
    name(const char *, int radix = 0); \
    operator _Native() const;
#define __NATIVE(_S) typename __native<(_W + 7) / 8, _S>::type
template <int _W> struct ap_int : __value<ap_int<_W>, _W, _W, true, false> { __NUMBER(ap_int, __NATIVE(true)) };
template <int _W> struct ap_uint : __value<ap_uint<_W>, _W, _W, false, false> { __NUMBER(ap_uint, __NATIVE(false)) };

#define __PART(name, _Native) \
    template <class _T> name &operator=(const _T &); \
    operator _Native() const;
template <int _W>
struct ap_range_ref : __bits<ap_uint<_W>, _W, _W, false, false> { __PART(ap_range_ref, unsigned long long) };
template <int _W>
struct af_range_ref : __bits<ap_uint<_W>, _W, _W, false, false> { __PART(af_range_ref, unsigned long long) };
template <int _W>
struct ap_concat_ref : __bits<ap_uint<_W>, _W, _W, false, false> { __PART(ap_concat_ref, unsigned long long) };
struct ap_bit_ref {
    __PART(ap_bit_ref, bool)
    bool operator~() const, to_bool() const;
};

#define __FIXED(name, _S) \
    template <int _W, int _I, ap_q_mode _Q, ap_o_mode _O, int _N> \
    struct name : __value<name<_W, _I, _Q, _O, _N>, _W, _I, _S, true> { \
        __NUMBER(name, double) \
        template <class _T, class = __if_t<__is_arithmetic(_T), _T>> operator _T() const; \
        typename __make<std::max(_I, 1), 0, _S, false>::type to_ap_int_base() const; \
    };
__FIXED(ap_fixed, true) __FIXED(ap_ufixed, false)
