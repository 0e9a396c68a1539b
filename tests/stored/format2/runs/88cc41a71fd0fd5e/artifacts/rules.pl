% rulelens rule list, format 1. Ask target(Value1, ..., ValueN, Outcome), with _ for a missing value.
:- encoding(utf8).

columns(['Gender', 'Married', 'Dependents', 'Education', 'Self_Employed', 'ApplicantIncome', 'CoapplicantIncome', 'LoanAmount', 'Loan_Amount_Term', 'Credit_History', 'Property_Area']).

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, _ApplicantIncome, _CoapplicantIncome, _LoanAmount, _LoanAmountTerm, CreditHistory, _PropertyArea, Outcome) :-
    number(CreditHistory), CreditHistory =< 0.5,
    !, Outcome = 'N'.

target(Gender, _Married, _Dependents, _Education, _SelfEmployed, ApplicantIncome, CoapplicantIncome, _LoanAmount, _LoanAmountTerm, _CreditHistory, PropertyArea, Outcome) :-
    Gender == 'Female',
    nonvar(PropertyArea), memberchk(PropertyArea, ['Semiurban', 'Urban']),
    number(ApplicantIncome), ApplicantIncome =< 2490.0,
    number(CoapplicantIncome), CoapplicantIncome > 1665.0,
    !, Outcome = 'N'.

target(_Gender, _Married, _Dependents, _Education, _SelfEmployed, _ApplicantIncome, _CoapplicantIncome, _LoanAmount, _LoanAmountTerm, _CreditHistory, _PropertyArea, Outcome) :-
    !, Outcome = 'Y'.
