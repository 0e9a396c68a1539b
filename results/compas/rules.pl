% rulelens rule list, format 1. Ask target(Value1, ..., ValueN, Outcome), with _ for a missing value.
:- encoding(utf8).

columns(['sex', 'age', 'race', 'juv_fel_count', 'juv_misd_count', 'juv_other_count', 'priors_count', 'c_charge_degree']).

target(_Sex, Age, Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    number(Age), Age =< 34.5,
    number(PriorsCount), PriorsCount > 7.5,
    nonvar(Race), memberchk(Race, ['African-American', 'Caucasian']),
    !, Outcome = 'not selected'.

target(_Sex, Age, Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    number(PriorsCount), PriorsCount > 4.5,
    number(Age), Age =< 26.5,
    nonvar(Race), memberchk(Race, ['African-American', 'Caucasian']),
    !, Outcome = 'not selected'.

target(_Sex, Age, Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    Race == 'African-American',
    number(PriorsCount), PriorsCount > 2.5,
    number(Age), Age =< 24.5,
    !, Outcome = 'not selected'.

target(_Sex, Age, _Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    number(Age), Age > 55.5, Age =< 60.5,
    number(PriorsCount), PriorsCount =< 3.5,
    !, Outcome = 'selected'.

target(_Sex, Age, _Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    number(PriorsCount), PriorsCount > 15.5,
    number(Age), Age =< 51.5,
    !, Outcome = 'not selected'.

target(_Sex, Age, Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    nonvar(Race), memberchk(Race, ['Caucasian', 'Hispanic', 'Other']),
    number(Age), Age > 38.5,
    number(PriorsCount), PriorsCount =< 2.5,
    !, Outcome = 'selected'.

target(_Sex, Age, Race, _JuvFelCount, _JuvMisdCount, _JuvOtherCount, PriorsCount, _CChargeDegree, Outcome) :-
    number(PriorsCount), PriorsCount =< 0.5,
    number(Age), Age > 36.5,
    nonvar(Race), \+ memberchk(Race, ['African-American']),
    !, Outcome = 'selected'.
