% rulelens rule list, format 1. Ask target(Value1, ..., ValueN, Outcome), with _ for a missing value.
:- encoding(utf8).

columns(['Gender', 'Married', 'Dependents', 'Education', 'Self_Employed', 'ApplicantIncome', 'CoapplicantIncome', 'LoanAmount', 'Loan_Amount_Term', 'Credit_History', 'Property_Area']).

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, ApplicantIncome, _CoapplicantIncome, LoanAmount, _LoanAmountTerm, CreditHistory, _PropertyArea, Outcome) :-
    number(CreditHistory), CreditHistory =< 0.5,
    number(LoanAmount), LoanAmount > 378.0,
    number(ApplicantIncome), ApplicantIncome > 10600.0,
    !, Outcome = 'Y'.

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, _ApplicantIncome, _CoapplicantIncome, _LoanAmount, _LoanAmountTerm, CreditHistory, _PropertyArea, Outcome) :-
    number(CreditHistory), CreditHistory =< 0.5,
    !, Outcome = 'N'.

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, _ApplicantIncome, CoapplicantIncome, _LoanAmount, LoanAmountTerm, _CreditHistory, PropertyArea, Outcome) :-
    number(CoapplicantIncome), CoapplicantIncome > 8.0, CoapplicantIncome =< 1666.5,
    PropertyArea == 'Semiurban',
    number(LoanAmountTerm), LoanAmountTerm =< 400.0,
    !, Outcome = 'Y'.

target(Gender, _Married, _Dependents, Education, _SelfEmployed, ApplicantIncome, CoapplicantIncome, LoanAmount, _LoanAmountTerm, _CreditHistory, PropertyArea, Outcome) :-
    Gender == 'Female',
    number(ApplicantIncome), ApplicantIncome =< 2380.0,
    number(CoapplicantIncome), CoapplicantIncome > 8.0,
    at_least(2, [(nonvar(PropertyArea), memberchk(PropertyArea, ['Semiurban', 'Urban'])), (Education == 'Graduate'), (number(LoanAmount), LoanAmount > 150.5)]),
    !, Outcome = 'N'.

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, ApplicantIncome, CoapplicantIncome, _LoanAmount, _LoanAmountTerm, _CreditHistory, _PropertyArea, Outcome) :-
    number(ApplicantIncome), ApplicantIncome =< 2380.0,
    number(CoapplicantIncome), CoapplicantIncome > 8.0,
    !, Outcome = 'Y'.

target(Gender, _Married, _Dependents, _Education, _SelfEmployed, _ApplicantIncome, _CoapplicantIncome, LoanAmount, LoanAmountTerm, _CreditHistory, _PropertyArea, Outcome) :-
    Gender == 'Female',
    number(LoanAmountTerm), LoanAmountTerm > 400.0,
    number(LoanAmount), LoanAmount > 131.5,
    !, Outcome = 'N'.

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, _ApplicantIncome, _CoapplicantIncome, _LoanAmount, _LoanAmountTerm, _CreditHistory, _PropertyArea, Outcome) :-
    !, Outcome = 'Y'.

at_least(M, Tests) :- findall(x, (member(Test, Tests), once(Test)), Met), length(Met, N), N >= M.
